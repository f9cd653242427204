"""Checks values against a JSON Schema, and never fetches any part of one."""

from typing import TYPE_CHECKING, Any

from eval_pipeline.records.values import shorten

if TYPE_CHECKING:
    from jsonschema.protocols import Validator
    from referencing import Specification


def validator_for(schema: dict[str, Any]) -> "Validator":
    """Raises ValueError if the schema is not valid, or refers to anything outside itself."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.jsonschema import specification_with

    names_draft = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    kind = validators.validator_for(schema if names_draft else {}, default=Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError as error:
        fault = shorten(error.message)
        raise ValueError(f"it is not a valid JSON Schema. At {error.json_path}: {fault}") from None
    _check_references(schema, specification_with(kind.META_SCHEMA["$schema"]))
    # Given no registry, the library would download what a `$ref` names.
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)


def violations(validator: "Validator", value: Any) -> list[str]:
    """Each way in which the value breaks the schema, with its place."""
    return [f"{e.json_path}: {shorten(e.message)}" for e in validator.iter_errors(value)]


def _check_references(schema: Any, dialect: "Specification[Any]") -> None:
    """Follows each one too, as it may lead to a part that no keyword holds."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    waiting = [(schema, Registry().resolver_with_root(dialect.create_resource(schema)))]
    seen = set()
    while waiting:
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        for reference in (part[key] for key in ("$ref", "$dynamicRef") if key in part):
            try:
                target = resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(
                    f"the reference to `{reference}` is not within the schema, and nothing is "
                    "fetched. Put that part under `$defs`"
                ) from None
            waiting.append((target.contents, target.resolver))
        for inner in dialect.create_resource(part).subresources():
            waiting.append((inner.contents, resolver.in_subresource(inner)))
