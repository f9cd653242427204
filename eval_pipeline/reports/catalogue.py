"""The catalogue of scorers, for the terminal and as the reference page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Console

from eval_pipeline.records.problems import quoted
from eval_pipeline.records.values import to_json
from eval_pipeline.reports.console import plain, print_table
from eval_pipeline.scorers.descriptions import Description, about_family

_VARIES = "depends on its options"
_OPTION_COLUMNS = ("Option", "Default", "Meaning")
_INTRODUCTION = """\
# Catalogue

<!-- Generated from the classes: eval-pipeline scorers --markdown > docs/catalogue.md -->

Import each from `eval_pipeline.scorers`, or paste its line under `scorers:` in a
[suite](suites.md). Each also takes the [common options](scorers.md). Needs and values are those
of the line shown. `eval-pipeline scorers` prints the same, with what
[other packages add](extending.md#entry-points)."""


def print_catalogue(console: Console, described: Sequence[Description]) -> None:
    for family, members in groupby(described, lambda each: each.family):
        console.print(plain(family, "bold"), plain(about_family(family), "dim"))
        rows = [
            (d.name, d.summary, _needs(d).replace("`", ""), _value(d), _uses(d)) for d in members
        ]
        print_table(console, ("Scorer", "Measures", "Needs", "Value", "Uses"), rows)
        console.print()
    console.print("For one in full, with its options: eval-pipeline scorers NAME")


def print_description(console: Console, scorer: Description) -> None:
    console.print(plain(scorer.name, "bold"), plain(f"({scorer.family})", "dim"))
    console.print(plain(f"{scorer.summary} {scorer.advice}".strip()), end="\n\n")
    for label, text in _facts(scorer):
        console.print(plain(f"{label:<9}", "bold"), plain(text))
    if scorer.options:
        console.print()
        print_table(console, _OPTION_COLUMNS, _options(scorer))
    console.print("\nIn a suite, under `scorers:`")
    console.print(plain(f"  {scorer.yaml}"), soft_wrap=True)


def reference_page(described: Sequence[Description]) -> str:
    blocks = [_INTRODUCTION]
    families = [(name, list(each)) for name, each in groupby(described, lambda d: d.family)]
    overview = [
        (f"[{d.name}](#{d.name.lower()})", d.family, d.summary, _uses(d)) for d in described
    ]
    blocks.append(_markdown_table(("Scorer", "Family", "Measures", "Uses"), overview))
    for family, members in families:
        blocks += [f"## Family: {family}", about_family(family)]
        for scorer in members:
            blocks += _section(scorer)
    return "\n\n".join(blocks) + "\n"


def _section(scorer: Description) -> Iterator[str]:
    yield f"### {scorer.name}"
    yield f"{scorer.summary} {scorer.advice}".strip()
    yield "\n".join(f"- {label}: {text}" for label, text in _facts(scorer))
    if scorer.options:
        rows = [
            (f"`{name}`", default if default in ("", "required") else f"`{default}`", text)
            for name, default, text in _options(scorer)
        ]
        yield _markdown_table(_OPTION_COLUMNS, rows)
    yield f"```yaml\n{scorer.yaml}\n```"


def _markdown_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ((cell.replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _facts(scorer: Description) -> list[tuple[str, str]]:
    rule = scorer.pass_if
    facts = {
        "Needs": _needs(scorer),
        "May use": quoted(scorer.may_use or ()),
        "Value": _value(scorer),
        "Passes": quoted(map(str, [rule] if isinstance(rule, str) else rule or ()), " or "),
        "Feedback": quoted(scorer.feedback or ()),
        "Uses": _uses(scorer),
    }
    return [(label, text) for label, text in facts.items() if text]


def _needs(scorer: Description) -> str:
    if scorer.needs is None:
        return _VARIES
    fields = [name for name in scorer.needs if name != "expectations" or not scorer.expects]
    return ", ".join(filter(None, [quoted(fields), quoted(scorer.expects or (), " or ")])) or "-"


def _value(scorer: Description) -> str:
    if scorer.higher_is_better is None:
        return _VARIES
    if scorer.labels:
        return ", ".join(scorer.labels)
    if scorer.is_binary:
        return f"yes or no; {'yes' if scorer.higher_is_better else 'no'} is good"
    scale = "{:g} to {:g}".format(*scorer.scale) if scorer.scale else "no scale"
    return f"{scale}; {'higher' if scorer.higher_is_better else 'lower'} is better"


def _uses(scorer: Description) -> str:
    uses = ["a judge model"] if scorer.asks_model else []
    uses += [f"the extra `{scorer.extra}`"] if scorer.extra else []
    return ", ".join(uses) or (_VARIES if scorer.needs is None else "no model")


def _options(scorer: Description) -> list[tuple[str, str, str]]:
    rows = []
    for option in scorer.options:
        default = "" if option.default in (None, [], {}, ()) else to_json(option.default).decode()
        rows.append((option.name, "required" if option.required else default, option.description))
    return rows
