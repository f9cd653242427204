from pathlib import Path

import pytest

from eval_pipeline import SetupError, Suite

_CHECKS = """
from pathlib import Path
from eval_pipeline import Scorer

def is_short(outputs) -> bool:
    return len(outputs) < 3

class Listed(Scorer):
    name: str = "listed"
    file: Path
    more: list[Path] = []
    note: str | Path = ""
    fallback: Scorer | None = None

    def __call__(self, outputs) -> bool:
        return outputs in self.file.read_text()
"""


def load(scorers):
    folder = Path("evals")
    folder.mkdir()
    (folder / "checks.py").write_text(_CHECKS)
    (folder / "words.txt").write_text("Paris")
    (folder / "cases.jsonl").write_text('{"outputs": "Paris"}')
    (folder / "suite.yaml").write_text(f"data: cases.jsonl\nscorers:{scorers}")
    return Suite.load(folder)


def test_members_are_written_as_at_the_top_and_paths_lie_beside_the_suite(evaluate):
    suite = load("""
      - Composite:
          weights: [0.2, 0.8]
          scorers:
            - checks.py:is_short
            - Composite:
                name: inner
                scorers:
                  checks.py:Listed:
                    {file: words.txt, more: [a.txt], note: Plain text., fallback: Safety}
    """)

    assert evaluate(suite).metrics["composite/mean"] == 0.8
    listed = suite.scorers[0].scorers[1].scorers[0]
    assert (listed.more, listed.note) == ([Path("evals/a.txt").resolve()], "Plain text.")
    assert listed.fallback.name == "safety"


def test_each_bad_member_is_told_with_its_place():
    with pytest.raises(SetupError) as raised:
        load("\n  - Composite: {scorers: [Safety, Corectness, Guidelines]}")

    misspelt, bare = raised.value.problems
    assert "scorer 1: `scorers`: entry 2" in misspelt
    assert "Did you mean `Correctness`?" in misspelt
    assert "entry 3" in bare
    assert "`guidelines` is missing" in bare
