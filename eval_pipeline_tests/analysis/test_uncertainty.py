import json

import pytest

from eval_pipeline import Feedback, ManagedDataset, Result, SetupError, scorer
from eval_pipeline.orchestration.metadata import describe
from eval_pipeline.records import Stage
from eval_pipeline.reports import open_console, print_summary
from eval_pipeline_tests.cases import echo, with_outputs
from eval_pipeline_tests.projects import command


def repeated(**outputs):
    return [
        {"id": name, "repeat": repeat, "outputs": value}
        for name, values in outputs.items()
        for repeat, value in enumerate(values)
    ]


def tagged(**outputs):
    pairs = [(topic, value) for topic, values in outputs.items() for value in values]
    return [
        {"id": n, "outputs": value, "tags": {"topic": topic}}
        for n, (topic, value) in enumerate(pairs)
    ]


def verdicts(result):
    return [gate.verdict for gate in result.run.gates]


def summary_of(result):
    console = open_console()
    with console.capture() as captured:
        print_summary(console, result)
    return " ".join(captured.get().split())


def test_tau_benchs_published_figures_are_found_again(evaluate, public_data):
    trials = json.loads((public_data / "tau-bench" / "gpt-4o-airline.json").read_text())
    rows = [{"id": t["task_id"], "repeat": t["trial"], "outputs": t["reward"]} for t in trials]
    result = evaluate(rows, [echo(name="reward")])

    def rates(sign):
        return [round(result.metrics[f"reward/pass{sign}{k}"], 4) for k in (1, 2, 3, 4)]

    assert rates("^") == [0.42, 0.2733, 0.22, 0.2]
    assert rates("@") == [0.42, 0.5667, 0.66, 0.72]
    assert round(result.standard_errors["reward/mean"], 4) == 0.0522
    assert len(result.flaky_rows()) == 26


def test_repeats_do_not_narrow_the_interval_and_flaky_rows_are_listed(evaluate):
    calls = iter(range(5))

    def app(n):
        return next(calls) < 3 if n == 0 else n > 3

    rows = [{"id": f"r{n}", "inputs": {"n": n}} for n in range(20)]
    result = evaluate(rows, [echo()], app, repeats=5)
    low, high = result.intervals["echo/mean"]
    as_twenty = evaluate(with_outputs(*[True] * 17, *[False] * 3), [echo()]).intervals["echo/mean"]

    assert high - low == pytest.approx(as_twenty[1] - as_twenty[0], rel=0.1)
    assert result.flaky_rows() == [("echo", "r0", 3, 2)]
    assert (result.metrics["echo/pass@5"], result.metrics["echo/pass^5"]) == (0.85, 0.8)
    assert "pass^5 0.8 0.58 to 0.93" in summary_of(result)
    assert "1 flaky row: r0 (passed 3 of 5)" in summary_of(result)
    assert {"intervals", "first_flaky_rows"} <= describe(Stage.METRICS, result).keys()


def test_unknown_and_missing_repeats_cannot_decide_a_gate(evaluate):
    rows = repeated(a=[True, True], b=[True, "raise"], c=[True], d=[False, True], e=["skip"] * 2)
    gates = {
        "echo/pass^2 >= 0.25": "pass",
        "echo/pass^2 >= 0.5": "inconclusive",
        "echo/pass^2 > 0.75": "fail",
        "echo/pass@2 >= 1": "pass",
    }
    sure = {"rule": "echo/pass@2 >= 0.9", "confidence": 0.95}
    result = evaluate(rows, [echo()], gates=[*gates, sure])

    assert verdicts(result) == [*gates.values(), "inconclusive"]
    assert result.metrics["echo/pass^2"] == 0.5


def test_gate_on_more_repeats_than_there_are_is_refused_before_any_call(evaluate):
    asked = []
    for gate, repeats, least in (("pass@3", 2, 3), ("pass^1", 1, 2)):
        with pytest.raises(SetupError, match=f"`repeats` of {least} or more"):
            options = {"repeats": repeats, "gates": [f"echo/{gate} >= 0.5"]}
            evaluate([{"inputs": {"n": 1}}], [echo()], lambda n: asked.append(n), **options)
    assert not asked


def test_crash_is_a_repeat_that_did_not_pass_even_with_no_scale(evaluate):
    outcomes = iter([1, 0])
    result = evaluate([{"inputs": {"n": 1}}], [echo()], lambda n: n / next(outcomes), repeats=2)

    assert (result.metrics["echo/pass@2"], result.metrics["echo/pass^2"]) == (1, 0)


def test_numbers_pass_by_their_rule_or_by_being_the_better_of_0_and_1(evaluate):
    @scorer
    def halved(outputs):
        return outputs / 2

    scorers = [
        echo(name="reward"),
        echo(name="harm", higher_is_better=False),
        echo(name="ruled", pass_if=">= 0"),
        echo(name="points", scale=(0, 10)),
        halved,
    ]
    result = evaluate(repeated(a=[1, 1], b=[1, 0]), scorers)
    found = [result.metrics.get(f"{each.name}/pass^2") for each in scorers]

    assert found == [0.5, 0, 1, None, None]
    assert all(w in summary_of(result) for w in ("(0 to 10)", "(no scale, lower is better)"))


@pytest.mark.parametrize(
    ("gate", "options", "words"),
    [
        ("echo/pass^2 <= 0.5", {}, "share of rows"),
        ("echo/pass@2 >= 90", {}, "share of rows"),
        ("echo/pass@0 >= 0.5", {}, "no metric"),
        ("echo/pass@2 >= 0.5", {"scale": (1, 5)}, "pass_if"),
        ({"metric": "echo/pass@2", "max_drop": 0.1}, {}, "for a mean"),
    ],
)
def test_gate_on_a_pass_rate_that_makes_no_sense_is_refused(evaluate, gate, options, words):
    with pytest.raises(SetupError, match=words):
        evaluate(with_outputs(1), [echo(**options)], gates=[gate])


def test_confidence_gate_is_decided_by_the_interval_and_the_unknown_rows(evaluate):
    rows = tagged(sure=[True] * 90 + [False] * 10, holes=[True] * 80 + ["raise"] * 20, one=[True])
    cases = [
        ("sure", 0.8, "pass"),
        ("sure", 0.88, "inconclusive"),
        ("sure", 0.96, "fail"),
        ("holes", 0.7, "pass"),
        ("holes", 0.75, "inconclusive"),
        ("one", 0.1, "inconclusive"),
    ]
    gates = [
        {"rule": f"echo >= {least}", "confidence": 0.95, "where": {"topic": topic}}
        for topic, least, _ in cases
    ]

    assert verdicts(evaluate(rows, [echo()], gates=gates)) == [case[2] for case in cases]


def test_one_number_with_no_scale_has_no_interval_and_says_so(evaluate):
    result = evaluate(with_outputs(7), [echo()], gates=[{"rule": "echo > 1", "confidence": 0.9}])

    assert (result.verdict, result.intervals, result.standard_errors) == ("inconclusive", {}, {})
    assert "mean 7 too few rows" in summary_of(Result.load(result.run_id, result.store.path))


def test_surely_bad_slices_come_before_tiny_ones_in_either_direction(evaluate):
    @scorer(higher_is_better=False)
    def wrong(outputs) -> bool:
        return not {True: True, False: False}[outputs]

    rows = tagged(
        fine=[True] * 40,
        lone=[False],
        broken=["raise"] * 2,
        Billing=[True, False] * 5,
        billing=[True, False] * 5,
    )
    result = evaluate(rows, [echo(), wrong])
    shown = command("show", "--slices", 1, "--store", result.store.path).stdout
    as_json = json.loads(command("show", "--json", "--store", result.store.path).stdout)

    for metric in ("echo", "wrong"):
        assert [s.value for s in result.slices(metric)] == ["Billing", "lone", "fine", "broken"]
    assert ("topic: Billing" in shown, "topic: lone" in shown) == (True, False)
    assert as_json["slices"][0]["counts"] == {"scored": 20}
    assert as_json["slices"][0]["interval"] == pytest.approx([0.2993, 0.7007], abs=1e-4)
    assert as_json["intervals"]["echo/mean"] == list(result.intervals["echo/mean"])
    assert "worst_slices" in describe(Stage.METRICS, result)


def test_scorers_error_holds_for_each_of_its_metrics_in_counts_and_in_the_table(evaluate):
    @scorer
    def several(outputs):
        return [Feedback(name=name, value=True) for name in {1: "ab", 2: "a"}[outputs]]

    result = evaluate(with_outputs(1, 2, 3), [several])

    assert [result.metrics[f"b/{n}_count"] for n in ("scored", "skipped", "error")] == [1, 1, 1]
    assert list(result.result_df["b/state"]) == ["scored", None, "scorer_failed"]


CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize("row", [{"inputs": {"q": "Hi"}, "outputs": "Hello"}, CHAT])
def test_duplicates_stay_one_cluster_in_a_managed_dataset(evaluate, tmp_path, row):
    @scorer
    def fine(outputs):
        return True

    rows = [row] * 8 + [{"inputs": {"q": "Bye"}, "outputs": "Bye"}]
    dataset = ManagedDataset("cases", tmp_path / "managed")
    dataset.create(rows)
    result = evaluate(dataset, [fine])

    assert len(set(result.tally("fine").clusters)) == 2
    assert result.intervals == evaluate(rows, [fine]).intervals
