"""The operations of an OpenAPI document, as the schemas of tools' arguments."""

import re
from typing import Any
from urllib.parse import unquote

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_NO_BODY: dict[str, Any] = {"additionalProperties": False}
_BOUNDS = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


def operations_in(document: dict[str, Any]) -> list[tuple[str, Any]]:
    """An operation without an id is named for its method and path, as in `get_orders_id`."""
    if not str(document.get("openapi")).startswith("3"):
        raise ValueError("only OpenAPI 3 is read. Convert the document")
    operations = []
    for path, given in document.get("paths", {}).items():
        item = _followed(given, document) if path.startswith("/") else {}
        for method in filter(item.__contains__, _METHODS):
            name = item[method].get("operationId") or re.sub(r"\W+", "_", method + path).strip("_")
            arguments = _arguments(item[method], item.get("parameters", []), document)
            operations.append((name, _standalone(arguments, document)))
    return operations


def _arguments(
    operation: dict[str, Any], shared: list[Any], document: dict[str, Any]
) -> dict[str, Any]:
    """Its parameters and its body's properties, side by side. Any other body is `body`."""
    listed = (_followed(each, document) for each in (*shared, *operation.get("parameters", ())))
    parameters = {each["name"]: each for each in listed}
    request = _followed(operation.get("requestBody", {}), document)
    body = _followed(_schema_of(request), document) if request else _NO_BODY
    if body.get("type", "object") != "object":
        parameters["body"], body = request, _NO_BODY
    properties = {name: _schema_of(each) for name, each in parameters.items()}
    required = [name for name, each in parameters.items() if each.get("required")]
    return body | {
        "properties": body.get("properties", {}) | properties,
        "required": list(dict.fromkeys([*body.get("required", ()), *required])),
    }


def _schema_of(part: dict[str, Any]) -> Any:
    content = part.get("content", {})
    media = content.get("application/json") or next(iter(content.values()), part)
    return media.get("schema", {})


def _standalone(schema: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    """With the parts that it refers to, and the keywords of OpenAPI 3.0 as JSON Schema's."""
    references: list[str] = []

    def translated(part: Any) -> Any:
        if not isinstance(part, dict):
            return list(map(translated, part)) if isinstance(part, list) else part
        part = {key: translated(value) for key, value in part.items()}
        if isinstance(reference := part.get("$ref"), str):
            references.extend([reference] * (reference not in references))
            part["$ref"] = f"#/$defs/{references.index(reference)}"
        for flag, bound in _BOUNDS.items():
            if isinstance(part.get(flag), bool) and part.pop(flag) and bound in part:
                part[flag] = part.pop(bound)
        if part.get("nullable") is True:
            return {"if": {"type": "null"}, "else": part}
        return part

    root: dict[str, Any] = translated(schema)
    # The list grows as it is read.
    parts = [translated(_at(reference, document)) for reference in references]
    return root | {"$defs": {str(number): part for number, part in enumerate(parts)}}


def _followed(part: dict[str, Any], document: dict[str, Any]) -> dict[str, Any]:
    seen = set()
    while (reference := part.get("$ref")) and reference not in seen:
        seen.add(reference)
        part = _at(reference, document)
    return part


def _at(reference: str, document: dict[str, Any]) -> Any:
    place, *steps = unquote(reference).split("/")
    found: Any = document if place == "#" else None
    for step in steps:
        key = step.replace("~1", "/").replace("~0", "~")
        found = found.get(key) if isinstance(found, dict) else None
    if found is None:
        raise ValueError(f"`{reference}` is not in the document, and nothing is fetched. Add it")
    return found
