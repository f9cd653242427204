"""Checks values against a JSON Schema, and never fetches any part of one."""

from typing import TYPE_CHECKING, Any

from eval_pipeline.records.values import shorten

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing import Resource
    from referencing._core import Resolver


def validator_for(schema: dict[str, Any]) -> "Validator":
    """Raises ValueError if the schema is not valid, or refers to anything outside itself."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from jsonschema_specifications import REGISTRY
    from referencing.jsonschema import specification_with

    kind = validators.validator_for(schema, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        fault = shorten(error.message)
        raise ValueError(f"it is not a valid JSON Schema. At {error.json_path}: {fault}") from None
    root = specification_with(kind.META_SCHEMA["$schema"]).create_resource(schema)
    _check_references(root, REGISTRY.resolver_with_root(root))
    # Given no registry, the library would download what a `$ref` names.
    return kind(schema, registry=REGISTRY, format_checker=kind.FORMAT_CHECKER)


def violations(validator: "Validator", value: Any) -> list[str]:
    """Each way in which the value breaks the schema, with its place."""
    return [f"{e.json_path}: {shorten(e.message)}" for e in validator.iter_errors(value)]


def _check_references(part: "Resource[Any]", resolver: "Resolver[Any]") -> None:
    from referencing.exceptions import Unresolvable

    for keyword in ("$ref", "$dynamicRef") if isinstance(part.contents, dict) else ():
        try:
            resolver.lookup(part.contents.get(keyword, "#"))
        except Unresolvable:
            raise ValueError(
                f"the `{keyword}` to `{part.contents[keyword]}` is not within the schema, and "
                "nothing is fetched. Put that part under `$defs`"
            ) from None
    for inner in part.subresources():
        _check_references(inner, resolver.in_subresource(inner))
