"""Code in a definition: its import path to load it by, and its source for the record."""

import dis
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from types import FunctionType
from typing import Any

from eval_pipeline.records import SetupError

# The rest of the standard library could run a definition's own text: as `pass_if`, `eval` would
# be called on its labels.
_HARMLESS = {"math", "statistics"} | {
    f"builtins:{name}" for name in ("all", "any", "bool", "len", "max", "min", "sum")
}


def describe_code(code: Any) -> dict[str, Any]:
    described = {"import": _path_to(code), "source": source_of(code)}
    if isinstance(code, FunctionType) and (closed := _closed_over(code)):
        return described | {"with": closed}
    return described


def import_code(described: dict[str, Any], resolve: Callable[[str], Any]) -> Any:
    """What is at its path today. The stored source is not looked at."""
    path = described["import"]
    module, _, name = path.rpartition(":")
    if "<" in name or "__main__" in module:
        what = (
            "a lambda"
            if "<lambda>" in name
            else "defined in a script or a notebook"
            if "__main__" in module
            else "made while the program ran"
        )
        raise SetupError(
            f"`{path}` is {what}, so it cannot be imported, and stored source is never run. "
            "Define it with `def` or `class` at the top of a module, and dump the scorer again."
        )
    _refuse_standard_library(module, name)
    found = resolve(path)
    _refuse_standard_library(getattr(found, "__module__", None) or "builtins", name)
    return found


def source_of(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        # Code typed at a prompt has no source, but what it was compiled to changes with it.
        function = code.__call__ if inspect.isclass(code) else code
        compiled = getattr(function, "__code__", None)
        if compiled is None:
            return str(getattr(code, "__qualname__", type(code).__qualname__))
        constants = [each for each in compiled.co_consts if not inspect.iscode(each)]
        return f"{compiled.co_code.hex()} {compiled.co_names} {constants}"


def _refuse_standard_library(module: str, name: str) -> None:
    is_standard = not module.endswith(".py") and module.split(".")[0] in sys.stdlib_module_names
    if is_standard and _HARMLESS.isdisjoint({module, f"{module}:{name}"}):
        raise SetupError(
            f"a definition may not name `{name}` of Python's `{module}`. Wrap it in a function "
            "of your own."
        )


def _path_to(code: Any) -> str:
    module = getattr(code, "__module__", None) or "builtins"
    name = getattr(code, "__qualname__", type(code).__qualname__)
    if "<" not in name and not _is_at(name, code):
        name = f"<{name}>"
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if file.stem and module.rpartition("_")[0] == file.stem:
        return f"{file.name}:{name}"  # A suite's file whose own name was taken.
    return f"{module}:{name}"


def _is_at(name: str, code: Any) -> bool:
    """A bound method, or a wrapper that borrowed a function's name, is not what that name gives."""
    if not (names := getattr(inspect.unwrap(code), "__globals__", None)):
        return True
    first, *rest = name.split(".")
    found = reduce(lambda owner, part: getattr(owner, part, None), rest, names.get(first))
    return code in (found, getattr(found, "function", None))


def _closed_over(function: FunctionType) -> dict[str, Any]:
    """The numbers and texts that a factory gave it, bar those that it changes itself."""
    assigned = {op.argval for op in dis.get_instructions(function) if op.opname == "STORE_DEREF"}
    values = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is still empty.
            values[name] = cell.cell_contents
    return {n: v for n, v in values.items() if type(v) in (int, float, str) and n not in assigned}
