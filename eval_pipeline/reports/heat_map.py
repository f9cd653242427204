"""An explanation's heat map, for a terminal and for a notebook."""

from html import escape
from typing import Any

from rich.console import Console
from rich.text import Text

from eval_pipeline.records.explanations import Explanation, Part
from eval_pipeline.records.values import shorten
from eval_pipeline.reports import explanation_words as words
from eval_pipeline.reports.console import plain, print_prose, print_table
from eval_pipeline.reports.phrases import model_usage

_COLUMNS = ("weight", "margin", "part", "mentioned in")
_MOST_ROWS = 10
_HELPS, _HURTS = (40, 170, 100), (235, 80, 70)
_KEY = "Green helps the score, and red hurts it."


def print_heat_map(console: Console, found: Explanation) -> None:
    """A part that counts is followed by its weight, so that a log needs no colour."""
    print_prose(console, words.title(found), "bold")
    print_prose(console, words.finding(found))
    print_prose(console, words.fit(found), "" if found.holds else "yellow")
    for passage in found.passages:
        pieces = (
            plain(piece) if isinstance(piece, str) else _coloured(found, found.parts[piece])
            for piece in passage.pieces
        )
        print_prose(console, f"\n{passage.label}", "dim")
        console.print(Text.assemble(*pieces), soft_wrap=not console.is_terminal)
    if rows := _rows(found):
        console.print()
        print_table(console, _COLUMNS, rows)
    if found.steps:
        print_prose(console, "\nreasoning", "dim")
    for number, step in enumerate(found.steps, start=1):
        print_prose(console, f"{number}. {step}")
    console.print()
    for note in found.notes:
        print_prose(console, note)
    print_prose(console, f"Run {found.side_run_id}: {model_usage(found.usage)}.", "dim")


def as_html(found: Explanation) -> str:
    """With its styles inline, since a notebook keeps no stylesheet."""
    blocks = [
        _tag("h4", words.title(found)),
        _tag("p", f"{words.finding(found)} {words.fit(found)}"),
    ]
    for passage in found.passages:
        pieces = (
            _escaped(piece) if isinstance(piece, str) else _marked(found, found.parts[piece])
            for piece in passage.pieces
        )
        text = f'<p style="white-space: pre-wrap" dir="auto">{"".join(pieces)}</p>'
        blocks += [_tag("small", passage.label), text]
    if rows := _rows(found):
        lines = [[_tag("th", c) for c in _COLUMNS], *([_tag("td", c) for c in row] for row in rows)]
        table = "".join(f"<tr>{''.join(cells)}</tr>" for cells in lines)
        blocks += [_tag("small", _KEY), f"<table>{table}</table>"]
    blocks.append(f"<ol>{''.join(_tag('li', step) for step in found.steps)}</ol>")
    blocks += [_tag("p", note) for note in found.notes]
    # The classes keep a notebook from reading the text between two prices as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _rows(found: Explanation) -> list[tuple[str, ...]]:
    return [
        (words.weight(p), words.margin(p), shorten(p.text, 80), words.mentions(found, p))
        for _, p in words.listed(found)[:_MOST_ROWS]
    ]


def _coloured(found: Explanation, part: Part) -> Text:
    if not (heat := found.heat(part)):
        return plain(part.text)
    shade = (round(255 - (255 - c) * (0.2 + 0.6 * abs(heat))) for c in _colour(heat))
    text = plain(part.text, f"black on rgb({','.join(map(str, shade))})")
    return Text.assemble(text, (f" [{words.weight(part)}]", "dim"))


def _marked(found: Explanation, part: Part) -> str:
    heat, tip = found.heat(part), f"{words.weight(part)} {words.mentions(found, part)}".strip()
    colour = f"rgba({', '.join(map(str, _colour(heat)))}, {0.55 * abs(heat):.2f})"
    return (
        f'<span style="background: {colour}" title="{_escaped(tip)}">{_escaped(part.text)}</span>'
    )


def _colour(heat: float) -> tuple[int, int, int]:
    return _HELPS if heat > 0 else _HURTS


def _tag(name: str, text: Any) -> str:
    return f'<{name} style="text-align: left">{_escaped(text)}</{name}>'


def _escaped(text: Any) -> str:
    return escape(plain(text).plain)
