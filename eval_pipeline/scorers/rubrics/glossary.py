"""The words that a rubric takes to mean the same."""

from typing import Annotated

from pydantic import AfterValidator

from eval_pipeline.scorers.rubrics.dimension import Words


def _by_term(written: dict[str, str | list[str]]) -> dict[str, list[str]]:
    glossary: dict[str, list[str]] = {}
    for key, value in written.items():
        term, synonyms = (value, [key]) if isinstance(value, str) else (key, value)
        glossary.setdefault(term, []).extend(synonyms)
    terms: dict[str, str] = {}
    for term, synonyms in glossary.items():
        for word in (term, *synonyms):
            if (other := terms.setdefault(" ".join(word.casefold().split()), term)) != term:
                raise ValueError(f"`{word}` stands for both `{other}` and `{term}`. Keep one")
    return glossary


Glossary = Annotated[dict[Words, Words | list[Words]], AfterValidator(_by_term)]
"""Written as `synonym: term` or as `term: [synonyms]`, and kept as the latter."""


def synonyms_in(glossary: Glossary) -> list[list[str]]:
    """Each term, followed by its synonyms."""
    return [[term, *synonyms] for term, synonyms in glossary.items()]
