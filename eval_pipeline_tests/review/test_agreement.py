import json

import pytest
from typer.testing import CliRunner

from eval_pipeline import Feedback, add_labels, agreement, make_judge, scorer
from eval_pipeline.analysis.agreement import krippendorffs_alpha
from eval_pipeline.cli import app
from eval_pipeline.records import SetupError


def replay(**options):
    def judge(outputs):
        if outputs == "crash":
            raise RuntimeError("no verdict")
        return Feedback(value=None if outputs == "skip" else outputs, rationale=f"It is {outputs}.")

    return scorer(judge, **options)


def rows_of(*pairs):
    return [
        {"id": f"r{n}", "inputs": {"n": n}, "outputs": said, "expectations": {"human": label}}
        for n, (said, label) in enumerate(pairs)
    ]


def test_a_judge_that_always_says_yes_has_no_kappa_and_its_miss_is_listed(evaluate, provider):
    judge = make_judge("good", "Is {{ outputs }} good?", provider.model())
    result = evaluate(rows_of(*[("Fine.", "yes")] * 9, ("Bad.", "no")), [judge])
    fit = agreement(result, "good", labels="human")
    assert (fit.accuracy, fit.kappa, fit.precision, fit.recall) == (0.9, 0, 0.9, 1)
    assert [(row.item_id, row.label, row.judge) for row in fit.disagreements] == [
        ("r9", "no", "yes")
    ]
    assert fit.confusion == {"yes": {"yes": 9, "no": 0}, "no": {"yes": 1, "no": 0}}
    assert fit.interval.low < 0.6
    assert fit.corrected is None
    assert "said the same of every row" in repr(fit)


def test_labels_are_read_as_people_type_them(evaluate):
    yes = ["Yes", " TRUE ", 1, "1.0", 1.0, "pass", True, "y"]
    no = ["NO", "false", 0, "0", "Fail", False]
    blank = ["", " ", None, float("nan"), "N/A"]
    pairs = [*((True, each) for each in yes + blank), *((False, each) for each in no)]
    fit = agreement(evaluate(rows_of(*pairs), [replay()]), "judge")
    assert (fit.labelled, fit.accuracy, fit.kappa) == (14, 1, 1)


def test_where_a_yes_is_bad_pass_means_no_and_no_is_the_positive_class(evaluate):
    rows = rows_of(("no", "pass"), ("no", "fail"), ("yes", "yes"))
    fit = agreement(evaluate(rows, [replay(higher_is_better=False)]), "judge")
    assert (fit.positive, fit.precision, fit.recall) == ("no", 0.5, 1)


def test_a_strange_label_and_a_wrong_key_are_named(evaluate):
    result = evaluate(rows_of(("yes", "yes"), ("no", "maybe")), [replay()])
    with pytest.raises(SetupError, match=r"row 2: .*`maybe` is none of.*`yes`, `no`"):
        agreement(result, "judge")
    with pytest.raises(SetupError, match="Did you mean `human`"):
        agreement(result, "judge", labels="humans")


def test_every_labelled_row_is_accounted_for(evaluate):
    rows = rows_of(
        ("yes", ["yes", "yes", "no"]),
        ("no", '["yes", null, "yes"]'),
        ("yes", {"ann": "yes", "bo": "no"}),
        ("crash", "yes"),
        ("skip", "yes"),
    )
    fit = agreement(evaluate(rows, [replay()]), "judge")
    assert (fit.labelled, fit.compared, fit.not_judged) == (5, 2, 1)
    assert (fit.accuracy, fit.accuracy_with_errors) == (0.5, 1 / 3)
    assert [row.votes for row in fit.ties] == [{"ann": "yes", "bo": "no"}]
    assert "no verdict" in fit.errors[0].rationale
    assert fit.disagreements[0].rationale == "It is no."
    assert "failures as wrong, accuracy is 0.333" in repr(fit)


def test_a_judge_that_only_fails_has_no_accuracy(evaluate):
    fit = agreement(evaluate(rows_of(("crash", "yes")), [replay()]), "judge")
    assert (fit.accuracy, fit.kappa, fit.accuracy_with_errors) == (None, None, 0)


@pytest.mark.slow
def test_a_scale_is_compared_by_rank(evaluate):
    rows = rows_of((1, "2"), (2, "3.0"), (3, [4, 4, 1]), (5, 5.0), (4, [4, 5]))
    result = evaluate(rows, [replay(scale=(1, 5))])
    fit = agreement(result, "judge")
    assert (fit.accuracy, len(fit.ties), fit.alpha_level) == (0.25, 1, "ordinal")
    assert (fit.rank_correlation, fit.mean_absolute_error) == pytest.approx((1, 0.7))
    with pytest.raises(SetupError, match=r"`7` is none.*from 1 to 5"):
        add_labels(result, {"r0": 7})


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("interval", 0.849)]
)
def test_alpha_matches_krippendorffs_worked_example_with_missing_values(level, alpha):
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    votes = [
        {str(n): int(v) for n, v in enumerate(unit) if v != "."}
        for unit in zip(*raters, strict=True)
    ]
    assert krippendorffs_alpha(votes, level) == pytest.approx(alpha, abs=5e-4)


def test_the_commands_store_labels_and_show_the_disagreements(evaluate, tmp_path):
    evaluate([{"id": n, "outputs": said} for n, said in enumerate(["yes", "no"])], [replay()])
    (tmp_path / "labels.csv").write_text("ID,Label,rationale\n0,TRUE,\n1,Yes,It is right\n")
    run = CliRunner().invoke
    assert "Stored 2 labels" in run(app, ["label", "labels.csv", "--rater", "ann"]).output
    shown = run(app, ["agreement", "judge"]).output
    assert "Accuracy 0.500" in shown
    assert "It is no." in shown
    fit = json.loads(run(app, ["agreement", "judge", "--json"]).output)
    assert fit["disagreements"][0]["reasons"] == {"ann": "It is right"}


@pytest.mark.slow
def test_pandalms_published_figures_are_reproduced(evaluate, public_data):
    def read(name):
        return {r["idx"]: r for r in json.loads((public_data / "pandalm" / name).read_text())}

    gpt, panda = read("gpt-3.5-turbo-testset-v1.json"), read("pandalm-7b-testset-v1.json")
    raters = ["annotator1", "annotator2", "annotator3"]
    rows = [
        {
            "id": idx,
            "outputs": {"gpt": gpt[idx]["gpt_result"], "panda": panda[idx]["pandalm_result"]},
            "expectations": {rater: row[rater] for rater in raters},
        }
        for idx, row in read("testset-v1.json").items()
    ]
    winners = {"1": "1", "2": "2", "Tie": "0"}
    judges = {
        "gpt": lambda outputs: winners.get(outputs["gpt"], "0"),
        "strict": lambda outputs: winners[outputs["gpt"]],
        "panda": lambda outputs: str(outputs["panda"]),
    }
    result = evaluate(rows, [scorer(f, name=n, labels=("0", "1", "2")) for n, f in judges.items()])
    published = {"gpt": (71.07, 58.79, 57.36, 57.55), "panda": (66.77, 57.38, 57.50, 57.43)}
    for name, figures in published.items():
        fit = agreement(result, name, raters)
        found = (fit.accuracy, fit.precision, fit.recall, fit.f1)
        assert tuple(round(100 * each, 2) for each in found) == figures
    assert [round(pair.kappa, 4) for pair in fit.rater_kappas] == [0.8520, 0.8789, 0.8617]
    assert round(fit.alpha, 4) == 0.8642
    assert [sum(row.values()) for row in fit.confusion.values()] == [105, 422, 472]
    strict = agreement(result, "strict", raters)
    assert (len(strict.errors), strict.accuracy_with_errors) == (25, 697 / 999)
