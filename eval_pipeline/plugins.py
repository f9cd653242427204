"""What other packages add by entry point."""

from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from eval_pipeline.records import SetupError
from eval_pipeline.records.problems import quoted, suggest


def added(group: str) -> dict[str, list[EntryPoint]]:
    """Nothing is imported until it is asked for, so a broken package harms no other."""
    found: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=group):
        found.setdefault(point.name, []).append(point)
    return found


def package_of(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def place_of(point: EntryPoint) -> str:
    """The subject of a sentence about it."""
    return f"`{point.name}`, of the package `{package_of(point)}`,"


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except (Exception, SystemExit) as error:
        raise SetupError(
            f"{place_of(point)} cannot be loaded: {type(error).__name__}: {error}. "
            "Mend or uninstall it."
        ) from None


def choose(group: str, name: str, built_ins: Mapping[str, Any], noun: str) -> Any:
    """The `noun`, such as a sampler, of that name. A package cannot take a built-in's name."""
    if name in built_ins:
        return built_ins[name]
    known = added(group)
    match known.get(name, []):
        case [point]:
            return load(point)
        case []:
            raise SetupError(
                f"there is no {noun} `{name}`. {suggest(name, [*built_ins, *known])} "
                f"A package adds one under the entry point `{group}`."
            )
    packages = quoted(sorted(map(package_of, known[name])), " and ")
    raise SetupError(f"the packages {packages} each add a {noun} `{name}`. Keep only one.")
