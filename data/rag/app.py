"""A town library's help desk. It ranks passages by their rare words, and quotes the best one.

It knows no synonyms, so it really does miss some questions.
"""

import re
from collections import Counter
from pathlib import Path

from eval_pipeline import trace


def _stems(text):
    return {word[:5].removesuffix("s") for word in re.findall(r"[a-z-]{4,}", text.lower())}


_PASSAGES = [
    {"doc_uri": path.name, "content": line}
    for path in sorted((Path(__file__).parent / "documents").glob("*.md"))
    for line in path.read_text(encoding="utf-8").splitlines()[1:]
]
_FREQUENCY = Counter(stem for passage in _PASSAGES for stem in _stems(passage["content"]))


@trace(span_type="RETRIEVER")
def search(query, k=3):
    def match(passage):
        shared = _stems(query) & _stems(passage["content"])
        return sum(1 / _FREQUENCY[stem] for stem in sorted(shared))

    return sorted(filter(match, _PASSAGES), key=match, reverse=True)[:k]


@trace(span_type="CHAIN")
def answer(question):
    found = search(question)
    return f"{found[0]['content']} [{found[0]['doc_uri']}]" if found else "I could not find that."
