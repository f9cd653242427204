import re

import httpx
import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from eval_pipeline import Feedback, scorer
from eval_pipeline.online.metrics import scrape
from eval_pipeline.records import Span, Trace
from eval_pipeline.scorers import Safety
from eval_pipeline.store import Store
from eval_pipeline_tests.fake_provider import Failure, first_allowed
from eval_pipeline_tests.online.receiving import START
from eval_pipeline_tests.projects import Project, command, started, wait_until

ROWS = [{"inputs": {"question": f"q{n}"}, "outputs": f"a{n}"} for n in range(4)]


class Scrape:
    def __init__(self, text=None, **options):
        families = text_string_to_metric_families(text or scrape(Store(), **options).decode())
        self.samples = [sample for family in families for sample in family.samples]

    def of(self, metric, /, **labels):
        named = (s for s in self.samples if s.name == f"eval_pipeline_{metric}")
        return [s.value for s in named if labels.items() <= s.labels.items()]


@scorer
def not_first(outputs):
    return outputs != "a0"


def test_scores_calls_throttles_and_cost_are_counted(evaluate, start_provider):
    throttles = [Failure(429, headers={"Retry-After": "0"})]
    provider = start_provider(script=lambda r: throttles.pop() if throttles else first_allowed(r))
    priced = Safety(model=provider.model())
    unpriced = Safety(name="own", model=provider.model("openai/own-model"))
    result = evaluate(data=ROWS, scorers=[not_first, priced, unpriced], name="bot")

    seen = Scrape()
    assert seen.of("score", suite="bot", name="not_first") == [0.75]
    assert seen.of("feedback_total", name="not_first", outcome="passed") == [3]
    assert seen.of("verdict", verdict=result.verdict) == seen.of("runs_total") == [1]
    assert seen.of("model_calls_total", outcome="answered") == [4, 4]
    assert sum(seen.of("throttles_total")) == 1
    ((cost,),) = Store().sql("SELECT sum(cost) FROM model_calls")[1]
    assert cost > 0 and seen.of("cost_dollars_total") == [pytest.approx(cost)]
    assert seen.of("unpriced_calls_total", model="openai/own-model") == [4]


def test_span_durations_fall_into_their_buckets(evaluate):
    spans = [
        Span("answer", span_type=kind, start_time_ns=START, end_time_ns=START + ms * 10**6)
        for kind, ms in [("LLM", 100), ("LLM", 101), ("LLM", 10**6), ("mine", -5)]
    ]
    for span in spans:
        span.inputs, span.outputs = {"question": "q"}, "a"
    evaluate(data=[Trace([span]) for span in spans], scorers=[not_first])

    seen, buckets = Scrape(), "span_duration_seconds_bucket"
    counts = [seen.of(buckets, span_type="LLM", le=le) for le in ("0.1", "0.25", "300.0", "+Inf")]
    assert counts == [[1], [2], [2], [3]]
    assert seen.of("span_duration_seconds_sum") == [pytest.approx(1000.201), 0]


def test_counters_never_fall_through_a_resume_or_a_prune(evaluate):
    is_down = True

    @scorer
    def remote(outputs):
        if is_down and outputs == "a0":
            raise ConnectionError
        return True

    def counts():
        seen = Scrape()
        return [sum(seen.of("feedback_total", outcome=o)) for o in ("passed", "scorer_failed")]

    first = evaluate(data=ROWS, scorers=[remote])
    assert counts() == counts() == [3, 1]
    is_down = False
    assert evaluate(data=ROWS, scorers=[remote], resume=True).run_id == first.run_id
    assert counts() == [4, 1]
    assert Store().remove(Store().journals())
    assert counts() == [4, 1]
    evaluate(data=ROWS, scorers=[remote])
    Store().sync(everything=True)
    assert counts() == [8, 1]


def test_a_run_is_counted_while_it_runs_and_not_twice(evaluate):
    @scorer
    def patient(outputs):
        if outputs == "a3":
            wait_until(lambda: sum(Scrape().of("feedback_total", name="not_first")) >= 3)
            return not Scrape().of("runs_total")
        return True

    assert evaluate(data=ROWS, scorers=[not_first, patient]).metrics["patient/mean"] == 1
    seen = Scrape()
    assert sum(seen.of("feedback_total")) == 8 and seen.of("runs_total") == [1]


def test_a_scrape_reads_only_what_is_new_and_tells_what_it_lacks(evaluate):
    results = [evaluate(data=ROWS, scorers=[not_first]) for _ in range(2)]
    assert Scrape(seconds=0).of("uncounted_runs") == [1]
    assert Scrape().of("runs_total") == [2]
    results.append(evaluate(data=ROWS, scorers=[not_first]))
    for journal in [Store().find(result.run_id)[1] for result in results]:
        for path in journal.folder.glob("*.parquet"):
            path.write_bytes(b"damaged")
    seen = Scrape()
    assert seen.of("runs_total") == [2] and seen.of("uncounted_runs") == [1]


def test_users_names_are_escaped_and_bounded(evaluate):
    odd = 'a "b" \\n é\n# EOF'

    @scorer
    def many(outputs):
        return [Feedback(name, True) for name in (odd, *(f"n{n}" for n in range(110)))]

    evaluate(data=ROWS[:1], scorers=[many], name='the "bot"')
    seen = Scrape()
    assert seen.of("feedback_total", suite='the "bot"', name=odd) == [1]
    assert len(seen.of("feedback_total")) == 101 and sum(seen.of("feedback_total")) == 111
    assert len(seen.of("score")) == 100


def test_a_store_that_does_not_exist_yet_is_not_made():
    assert set(Scrape(watched=["bot"]).of("backlog", suite="bot")) == {0}
    assert not Store().path.exists()


@pytest.mark.slow
def test_metrics_are_printed_or_served_with_no_receiver():
    project = Project(wrong=[0])
    command("run", project.path)
    assert Scrape(command("metrics").stdout).of("score", name="exact") == [0.75]
    with started("metrics", project.path, "--port", 0) as process:
        url = re.search(r"http\S+", process.stdout.readline())[0]
        response = httpx.get(url, trust_env=False, timeout=60)
    assert response.headers["content-type"].startswith("application/openmetrics-text")
    assert Scrape(response.text).of("runs_total", verdict="pass") == [1]
