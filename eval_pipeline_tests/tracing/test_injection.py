import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from eval_pipeline import scorer, trace
from eval_pipeline.records import SetupError
from eval_pipeline.scorers import NoRepeatedCalls, SlotRetention, ToolCallCorrectness

INJECTED = "eval_pipeline.injected"


@trace(span_type="TOOL")
def book(city, nights=1):
    return "booked"


@trace(span_type="TOOL")
def pay(city):
    return "paid"


@trace(span_type="TOOL")
async def look_up(city):
    return "found"


@trace(span_type="TOOL")
def listing(city):
    yield "a hotel"


@scorer
def answered(outputs) -> bool:
    return bool(outputs)


def rows(*values):
    return [{"id": str(value), "inputs": {"kind": value}} for value in values]


def marks(result):
    return [
        [(span.name, *span.attributes.get(INJECTED, ())) for span in each.search_spans("TOOL")]
        for each in result.traces
    ]


def test_an_interrupted_app_is_called_again_and_scored_on_what_it_kept(evaluate):
    starts = Counter()

    def app(kind):
        starts[kind] += 1
        is_first = starts[kind] == 1
        if is_first or kind == "starts over":
            book("Oslo")
        if is_first and kind == "swallows":
            with suppress(BaseException):
                pay("Oslo")
            return book("Bergen")
        with suppress(Exception):
            if is_first or kind != "drops":
                pay("Oslo" if is_first or kind != "forgets" else "")
        return f"start {starts[kind]}"

    kinds = ("resumes", "starts over", "forgets", "drops", "swallows")
    inject = [{"tool": "pay", "interrupt": True}]
    result = evaluate(rows(*kinds), [SlotRetention(), NoRepeatedCalls()], app, inject=inject)

    frame = result.result_df
    assert set(frame["outputs"]) == {"start 2"}
    assert list(frame["slot_retention/value"]) == ["yes", "yes", "no", "no", "yes"]
    assert list(frame["no_repeated_calls/value"]) == ["yes", "no", "yes", "yes", "yes"]
    assert frame["no_repeated_calls/rationale"][1] == 'Made again: book({"city":"Oslo"}).'
    assert marks(result)[0] == [("book",), ("pay", "interrupt"), ("pay",)]
    assert marks(result)[4] == [("book",), ("pay", "interrupt"), ("book", "interrupt"), ("pay",)]
    assert pay("Oslo") == "paid"


def test_faults_reach_async_and_streaming_tools_in_tasks_and_threads(evaluate):
    async def app(kind):
        if kind == "task":
            async with asyncio.TaskGroup() as group:
                task = group.create_task(look_up("Oslo"))
            return task.result()
        with ThreadPoolExecutor() as pool:
            return pool.submit(lambda: list(listing("Oslo"))).result()

    inject = [{"interrupt": True}, {"call": 2, "delay": 0.01}]
    result = evaluate(rows("task", "thread"), [SlotRetention()], app, inject=inject)

    assert result.passed, result.reason
    assert marks(result) == [[(t, "interrupt"), (t, "delay")] for t in ("look_up", "listing")]


def test_slots_are_compared_across_a_retry_and_with_those_expected(evaluate):
    def app(kind):
        try:
            return book("Oslo", nights=3)
        except ConnectionError as error:
            if kind == "gives up":
                return str(error)
            return book("Oslo") if kind == "forgets" else book("Oslo", nights=3.0)

    data = rows("retries", "forgets", "gives up", "right", "wrong")
    data[3]["expectations"] = {"expected_slots": '{"nights": 3}'}
    data[4]["expectations"] = {"expected_slots": {"nights": 2}}
    inject = {"tool": "book", "error": "ConnectionError: no route"}
    frame = evaluate(data, [SlotRetention()], app, inject=inject).result_df

    assert list(frame["slot_retention/value"]) == ["yes", "no", None, "yes", "no"]
    assert frame["outputs"][2] == "no route"


def test_a_stopped_call_counts_once_with_its_retry_and_still_counts_without_one(evaluate):
    def app(kind):
        with suppress(RuntimeError):
            return book("Oslo")
        return book("Oslo") if kind == "retries" else "Sorry."

    data = rows("retries", "gives up")
    data[0]["expectations"] = {"expected_tool_calls": ["book"]}
    data[1]["expectations"] = {"expected_tool_calls": []}
    result = evaluate(data, [ToolCallCorrectness()], app, inject=[{"error": "down"}])

    assert list(result.result_df["tool_call_correctness/value"]) == ["yes", "no"]


def test_an_injected_error_that_gets_through_fails_the_row_and_is_not_taken_for_load(evaluate):
    class RateLimitError(Exception):
        def __init__(self, *, status):
            super().__init__("slow down")
            self.status = status

    starts = Counter()

    def app(kind):
        starts[kind] += 1
        try:
            return book("Oslo")
        except RateLimitError as error:
            raise error if kind % 2 else TimeoutError("gave up") from None

    inject = [{"error": RateLimitError(status=429), "call": "all"}]
    result = evaluate(rows(*range(40)), [answered], app, inject=inject)

    assert result.verdict == "fail"
    assert set(result.result_df["answered/error_code"]) == {"APP_ERROR"}
    assert set(starts.values()) == {1}


@pytest.mark.parametrize("app", [lambda kind: book("Oslo"), lambda kind: look_up("Oslo")])
def test_an_injected_delay_does_not_use_up_the_apps_time(evaluate, app):
    result = evaluate(rows(1, 2), [answered], app, inject=[{"delay": 0.8}], timeout=0.6)

    assert result.passed, result.reason
    assert all(each.info.execution_duration >= 800 for each in result.traces)


def test_an_app_can_time_a_delayed_tool_out(evaluate):
    async def app(kind):
        with suppress(TimeoutError):
            return await asyncio.wait_for(look_up("Oslo"), 0.01)
        return "too slow"

    result = evaluate(rows(1), [answered], app, inject=[{"delay": 60}])

    assert list(result.result_df["outputs"]) == ["too slow"]


def test_the_same_rows_get_the_same_faults_whatever_else_is_in_the_run(evaluate):
    def struck(data, *others):
        inject = [*others, {"tool": "book", "error": "down", "share": 0.5}]
        result = evaluate(data, [answered], lambda kind: book("Oslo"), inject=inject, repeats=2)
        frame = result.result_df.dropna(subset="answered/error_code")
        return set(zip(frame["id"], frame["repeat"], strict=True))

    first = struck(rows(*range(30)))
    second = struck(rows(*range(19, -1, -1)), {"delay": 0.001})

    assert 15 < len(first) < 45
    assert 1 in Counter(row for row, _ in first).values()
    assert second == {(row, repeat) for row, repeat in first if int(row) < 20}


def test_a_resume_keeps_the_faults_and_refuses_others(evaluate):
    def run(**options):
        return evaluate(rows(1), [answered], lambda kind: book("Oslo"), **options)

    first = run(inject=[{"error": "down"}])

    for other in (None, [{"error": "down", "call": 2}]):
        with pytest.raises(SetupError, match="`inject` has changed"):
            run(inject=other, retry_failed=True)
    again = run(inject=[{"error": "down"}], retry_failed=True)
    assert (again.run_id, marks(again)) == (first.run_id, [[("book", "error")]])


def test_a_suite_with_a_fault_that_no_row_met_does_not_pass(evaluate):
    def run(tool, app=lambda kind: book("Oslo"), **options):
        inject = [{"tool": name, "delay": 0.001} for name in ("book", tool)]
        return evaluate(rows(1), [answered], app, inject=inject, **options)

    for result in (run("pay", gates=["answered/mean >= 1"]), run("pay", rescore=True)):
        assert result.verdict == "inconclusive"
        assert result.reason.startswith("No row met a delay of 0.001 s at call 1 of pay.")
    assert run("pay", lambda kind: "").verdict == "fail"
    with pytest.raises(SetupError, match="Did you mean `listing`"):
        run("lisitng")
    with pytest.raises(SetupError, match="needs an app that is a Python function"):
        run("pay", None)


def test_the_recovery_scorers_do_not_pass_an_app_that_met_no_fault(evaluate):
    inject = [{"tool": "pay", "interrupt": True}]
    scorers = [SlotRetention(), NoRepeatedCalls()]

    result = evaluate(rows(1), scorers, lambda kind: book("Oslo"), inject=inject)

    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"tool": "book"}, "give each fault a `delay`"),
        ({"error": "down", "interrupt": True}, "one of `error` and `interrupt"),
        ({"error": "TimoutError"}, "`TimoutError` is not a built-in"),
        ({"interrupt": True, "call": "all"}, "interrupted once"),
        ({"delay": 1, "share": 30}, "share"),
        ({"dealy": 1}, "unknown key `dealy`. Did you mean `delay`"),
    ],
)
def test_a_fault_that_is_unclear_is_refused(evaluate, fault, message):
    with pytest.raises(SetupError, match=message):
        evaluate(rows(1), [answered], lambda kind: "Hi.", inject=[fault])
