"""A run with text that a careless page or export would run, compute, or choke on."""

from eval_pipeline import Feedback, evaluate, scorer, trace

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)>\"'></textarea>]]>"
BRACES = "{{ 7*7 }}{% if %}{items}"
FORMULA = "=1+1"
MARKDOWN = "| [a](b) `c`"
CONTROLS = "\x00\x07\x1b[31m"
SURROGATE = "\ud83d"
NAME = f"{FORMULA} {MARKUP} {BRACES} {MARKDOWN} {CONTROLS}"
"""For the names in a suite, which are refused if they are not valid Unicode."""
AWKWARD = f"{NAME} {SURROGATE} end"
SCORER = f"+1+1 &lt;b&gt; \"' {BRACES} | [a](b) {CONTROLS}"
"""A scorer's name may hold none of <, >, = and `. Its Feedback's may."""
SUITE = f"{FORMULA} <script>alert(1)</script>\"'> {BRACES} {MARKDOWN} {CONTROLS} suite"
"""At most 100 characters."""


class NotJson:
    def __repr__(self):
        return f"NotJson({MARKUP})"


def awkward_run(store=None, *, version="", **settings):
    """Its rows: 0 fails, 1 answers with no JSON, 2 crashes the app, 3 the scorer, and 4 passes.

    `version` ends each answer, so that two runs differ. With one, row 0 passes.
    """

    @trace(name=f"{AWKWARD} span", span_type="TOOL")
    def step(text):
        return text

    def app(question, case):
        step(question)
        if case == "crash":
            raise ValueError(f"{AWKWARD} app error")
        if case == "object":
            return {AWKWARD: NotJson(), "bytes": b"\xff\xfe", "nan": float("nan")}
        return "A plain answer." if case == "plain" else f"{AWKWARD} answer{version}"

    @scorer(name=f"{SCORER} scorer")
    def check(inputs):
        if inputs["case"] == "unscored":
            raise ValueError(f"{AWKWARD} scorer error")
        return Feedback(
            value=inputs["case"] == "plain" or bool(version),
            rationale=f"{AWKWARD} rationale",
            metadata={AWKWARD: NotJson()},
        )

    @scorer
    def label(inputs):
        return [Feedback(f"{AWKWARD} feedback", f"{AWKWARD} value")]

    rows = [
        {
            "id": f"{AWKWARD} {case}",
            "inputs": {"question": f"{AWKWARD} question", "case": case},
            "expectations": {"expected_response": f"{AWKWARD} expected", AWKWARD: FORMULA},
            "context": [f"{AWKWARD} context"],
            "tags": {f"{AWKWARD} key": f"{AWKWARD} tag", "formula": FORMULA},
        }
        for case in ("text", "object", "crash", "unscored")
    ]
    rows.append({"id": FORMULA, "inputs": {"question": FORMULA, "case": "plain"}})
    settings = {"name": SUITE, "model_id": f"{NAME} model"} | settings
    return evaluate(rows, [check, label], app, store=store, progress=False, **settings)
