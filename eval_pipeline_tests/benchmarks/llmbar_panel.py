"""A panel of LLMBar's recorded judges, with weights learnt on one half and tried on the other.

python -m eval_pipeline_tests.benchmarks.llmbar_panel FOLDER [SPLITS]
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from eval_pipeline import Feedback, Scorer, evaluate, learn_weights
from eval_pipeline.scorers import Panel

JUDGES = ("ChatGPT", "ChatGPT-0301", "Falcon", "GPT-4", "LLaMA2", "PaLM2")
RECORDS = {
    "last 10": {},
    "whole": {"last": None, "decay": 1},
    "log-odds, last 10": {"method": "log_odds"},
    "log-odds, whole": {"method": "log_odds", "last": None, "decay": 1},
}


class Recorded(Scorer):
    """A row's outputs hold each judge's winner, in the unswapped order."""

    labels: tuple[str, ...] = ("1", "2")

    def __call__(self, outputs):
        return outputs[self.name] or Feedback(error="Its reply named no winner.")


def read_rows(folder):
    said = {
        judge: json.loads((folder / "evaluators" / judge / "Vanilla" / "result.json").read_bytes())
        for judge in JUDGES
    }
    return [
        {
            "id": str(n),
            "inputs": row["input"],
            "outputs": {j: said[j][n]["results"][-1]["swap = False"]["winner"] for j in JUDGES},
            "expectations": {"human": row["label"]},
        }
        for n, row in enumerate(json.loads((folder / "dataset.json").read_bytes()))
    ]


def is_right(judge, row):
    """An error is wrong, and so is a tie."""
    said = judge(outputs=row["outputs"])
    if isinstance(said, Feedback):
        said = None if (said.metadata or {}).get("decided_by") == "tie" else said.value
    return said == str(row["expectations"]["human"])


def held_out(rows, seed, store):
    """Each half is tried with what the other taught. Gives the share of all rows that are right."""
    panel = Panel(judges=[Recorded(name=judge) for judge in JUDGES])
    rows = random.Random(seed).sample(rows, len(rows))
    halves, right = (rows[: len(rows) // 2], rows[len(rows) // 2 :]), {}
    for taught, tried in (halves, halves[::-1]):
        result = evaluate(taught, [panel], store=store, progress=False)
        judges = {name: learn_weights(panel, result, **record) for name, record in RECORDS.items()}
        picked = max(panel.judges, key=lambda judge: sum(is_right(judge, row) for row in taught))
        judges |= {"equal": panel, "best of the first half": picked, "GPT-4": panel.seats["GPT-4"]}
        for name, judge in judges.items():
            right.setdefault(name, []).extend(is_right(judge, row) for row in tried)
    return {name: fmean(each) for name, each in right.items()}


def main(folder, splits=30):
    for part in ("Natural", "Adversarial/GPTOut"):
        rows = read_rows(Path(folder) / part)
        with tempfile.TemporaryDirectory() as store:
            found = [held_out(rows, seed, store) for seed in range(int(splits))]
        print(part)
        for name in found[0]:
            shares = [each[name] for each in found]
            level = sum(each[name] >= each["GPT-4"] for each in found)
            print(
                f"  {name}: {fmean(shares):.1%} ({min(shares):.0%} to {max(shares):.0%}), "
                f"no worse than GPT-4 in {level} of {len(found)}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
