"""Made-up replies that fit a schema, so that a judge goes on to its next request."""

from typing import Any

_LIST_LENGTH = 3


def stand_in(schema: dict[str, Any], text: str, *, contrary: bool) -> Any:
    """The contrary one differs in each value and in each list's length."""

    def fill(part: dict[str, Any]) -> Any:
        if "$ref" in part:
            return fill(schema["$defs"][part["$ref"].rpartition("/")[2]])
        if "anyOf" in part:
            return fill(part["anyOf"][0])
        if "enum" in part:
            return part["enum"][-contrary]
        match part.get("type"):
            case "object":
                return {key: fill(each) for key, each in part.get("properties", {}).items()}
            case "array":
                entries = [fill(part.get("items", {}))] * (1 if contrary else _LIST_LENGTH)
                is_text = part.get("items", {}) == {"type": "string"}
                return [f"{e} ({n})" for n, e in enumerate(entries)] if is_text else entries
            case "boolean":
                return contrary
            case "integer" | "number":
                return part.get("minimum", 0) if contrary else part.get("maximum", 1)
        return f"Not so: {text}" if contrary else text

    return fill(schema)
