"""The CPU time of each rule scorer, beside the library that a user would call instead.

python -m eval_pipeline_tests.benchmarks.rule_scorers [PYTHON_WITH_THE_LIBRARIES]

That Python needs rouge-score, sacrebleu, rapidfuzz, jsonschema and mlflow, and not this package.
"""

import json
import random
import statistics
import subprocess
import sys
import time

SIZES = (30, 300, 3000)
"""Words in an answer, and in its reference."""
ROUNDS = 3
SECONDS_A_ROUND = 0.04

PATTERN = r"order \d{6}"
SCHEMA = {
    "type": "array",
    "items": {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]},
}


def pair(size, seed, as_json):
    """New texts for each call, as some libraries keep what they have seen."""
    draw = random.Random(seed)
    expected = [draw.choice(_VOCABULARY[: draw.choice((20, 2000))]) for _ in range(size)]
    answer = [word if draw.random() < 0.7 else draw.choice(_VOCABULARY) for word in expected]
    if as_json:
        return [json.dumps([{"word": word} for word in each[::5]]) for each in (answer, expected)]
    return [f"{' '.join(each)} It is {seed}." for each in (answer, expected)]


def _vocabulary():
    draw = random.Random(0)
    stems = ("".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 8))) for _ in range(2000))
    return [stem + draw.choice(["", "", "", "", "", "", ",", "."]) for stem in stems]


_VOCABULARY = _vocabulary()


def ours():
    """Each is called as a run calls it: the row's check, then its score."""
    from eval_pipeline import scorers
    from eval_pipeline.records import Item, Span, Trace

    def on_texts(scorer):
        def call(answer, expected):
            item = Item(None, {"expected_response": expected}, {})
            scorer.lacks(item)
            row = {"outputs": answer, "expectations": item.expectations}
            return scorer.score(**{name: row[name] for name in scorer.wants})

        return call

    def on_a_trace(scorer):
        usage = {"input_tokens": 9, "output_tokens": 9, "cost": 0.1}
        calls = [Span("chat", parent_id="app", span_type="LLM", **usage) for _ in range(5)]
        trace = Trace([Span("app", "app", start_time_ns=1, end_time_ns=2), *calls])
        return lambda answer, expected: scorer.score(trace)

    options = {
        "RegexMatch": {"pattern": PATTERN},
        "ResponseLength": {"max_length": 100, "unit": "words"},
        "JsonSchema": {"schema": SCHEMA},
        "NumericMatch": {"pattern": r"It is (\d+)"},
    }
    calls = {}
    for name in scorers.rules.__all__:
        scorer = getattr(scorers, name)(**options.get(name, {}))
        calls[name] = (name, (on_a_trace if "trace" in scorer.wants else on_texts)(scorer))
    return calls


def theirs():
    import jsonschema
    import sacrebleu
    from mlflow.genai import scorers
    from rapidfuzz.distance import Levenshtein
    from rouge_score.rouge_scorer import RougeScorer

    def of_mlflow(scorer):
        return "MLflow", lambda answer, expected: scorer(outputs=answer)

    validator = jsonschema.Draft202012Validator(SCHEMA)
    bleu, chrf = sacrebleu.BLEU(effective_order=True), sacrebleu.CHRF()
    return {
        "Bleu": ("sacrebleu", lambda a, e: bleu.sentence_score(a, [e])),
        "Chrf": ("sacrebleu", lambda a, e: chrf.sentence_score(a, [e])),
        "JsonSchema": ("jsonschema", lambda a, e: list(validator.iter_errors(json.loads(a)))),
        "Levenshtein": ("rapidfuzz", Levenshtein.normalized_similarity),
        "PIIDetection": of_mlflow(scorers.PIIDetection()),
        "RegexMatch": of_mlflow(scorers.RegexMatch(pattern=PATTERN)),
        "ResponseLength": of_mlflow(scorers.ResponseLength(max_length=100, unit="words")),
        "RougeL": ("rouge-score", RougeScorer(["rougeL"]).score),
        "TokenF1": ("rouge-score", RougeScorer(["rouge1"]).score),
    }


def microseconds(call, size, as_json):
    """The median of the rounds' means."""
    call(*pair(SIZES[0], 0, as_json))
    means, seed = [], 0
    for _ in range(ROUNDS):
        spent, began = [], time.process_time()
        while not spent or time.process_time() - began < SECONDS_A_ROUND:
            texts = pair(size, seed := seed + 1, as_json)
            start = time.process_time()
            call(*texts)
            spent.append(time.process_time() - start)
        means.append(statistics.fmean(spent))
    return statistics.median(means) * 1e6


def measure(calls):
    return {
        name: (label, [microseconds(call, size, name.startswith("Json")) for size in SIZES])
        for name, (label, call) in calls.items()
    }


def main(python=None):
    peers = {}
    if python:
        command = [python, "-m", __spec__.name, "--theirs"]
        peers = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print("Microseconds of CPU a row: ours / the library's\n")
    print("| Scorer | Library |", " | ".join(f"{size:,} words" for size in SIZES), "|")
    print("|---" * (2 + len(SIZES)) + "|")
    for name, (_, times) in measure(ours()).items():
        library, others = peers.get(name, ("", None))
        cells = [
            f"{own:,.0f}" + (f" / {others[index]:,.0f}" if others else "")
            for index, own in enumerate(times)
        ]
        print(f"| {name} | {library} |", " | ".join(cells), "|")


if __name__ == "__main__":
    if sys.argv[1:] == ["--theirs"]:
        print(json.dumps(measure(theirs())))
    else:
        main(*sys.argv[1:])
