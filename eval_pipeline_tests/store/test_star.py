import shutil

import duckdb
import pytest
from opentelemetry import trace as otel

from eval_pipeline import add_labels
from eval_pipeline import evaluate as run_evaluation
from eval_pipeline.scorers import RegexMatch
from eval_pipeline.store import Store

pytestmark = pytest.mark.slow

JOINED = """
SELECT count(*) FROM fact_ratings JOIN dim_item USING (item_key) JOIN dim_run USING (run_key)
    JOIN dim_scorer USING (scorer_key) JOIN dim_user USING (user_key)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """An item, a scorer and a user's tenant change, and change back."""
    store, results = tmp_path_factory.mktemp("store"), []
    for word in ("a", "b", "a"):
        rows = [
            {"id": "moves", "inputs": {"q": word}, "tags": {"user": "ann", "tenant": word}},
            {"id": "stays", "inputs": {"q": "?"}},
            {"id": "here", "inputs": {"q": "?"}, "tags": {"user_id": "bo", "tenant": "a"}},
            {"id": "there", "inputs": {"q": "?"}, "tags": {"user_id": "bo", "tenant": "b"}},
        ]
        scorers = [RegexMatch(name="match", pattern=word)]
        results.append(
            run_evaluation(rows, scorers, lambda q: q, repeats=2, store=store, progress=False)
        )
    for value in (True, False):
        add_labels(results[1], {("moves", 0): value}, rater="cy")
    return results


def test_no_join_drops_or_doubles_a_rating_even_in_a_lone_copy(runs):
    store = runs[0].store
    shutil.copy(store.database_path, "alone.duckdb")
    dimensions = ("item", "scorer", "run", "user")
    repeats = (f"(SELECT count(*) - count(DISTINCT {d}_key) FROM dim_{d})" for d in dimensions)
    query = f"SELECT ({JOINED}), (SELECT count(*) FROM fact_ratings), {' + '.join(repeats)}"

    with duckdb.connect("alone.duckdb", read_only=True) as alone:
        assert alone.execute(query).fetchall() == store.sql(query)[1] == [(26, 26, 0)]


def test_dimensions_keep_each_version(runs):
    first, second, third = (result.run.started_at for result in runs)
    history = [(first, second), (second, third), (third, None)]

    with duckdb.connect(runs[0].store.database_path, read_only=True) as database:

        def versions(rows):
            return database.sql(f"SELECT valid_from, valid_to FROM {rows} ORDER BY 1").fetchall()

        assert versions("dim_item WHERE item_id = 'moves'") == history
        assert versions("dim_user WHERE user_id = 'ann'") == history
        assert versions("dim_scorer WHERE scorer = 'match'") == history
        assert versions("dim_run") == history
        assert versions("dim_item WHERE item_id = 'stays'") == [(first, None)]
        assert versions("dim_user WHERE user_id = 'bo'") == [(first, None)] * 2
        labels = database.sql(
            "SELECT score, is_latest, inputs ->> 'q', tenant FROM fact_ratings JOIN dim_item "
            "USING (item_key) JOIN dim_user USING (user_key) WHERE source_type = 'HUMAN' ORDER BY 2"
        )
        assert labels.fetchall() == [(1, False, "b", "b"), (0, True, "b", "b")]


def test_labels_still_join_when_their_run_is_gone(runs):
    store = Store(shutil.copytree(runs[0].store.path, "copy"))
    store.remove([store.find(runs[1].run_id)[1]])

    assert store.sql(JOINED)[1] == [(18,)]


def test_user_and_tenant_come_from_a_span(evaluate):
    def app(q):
        attributes = {"user.id": "ann", "tenant.id": "acme"}
        with otel.get_tracer("app").start_as_current_span("answer", attributes=attributes):
            return q

    result = evaluate([{"inputs": {"q": "a"}}], [RegexMatch(pattern="a")], app)

    assert result.store.sql("SELECT user_id, tenant FROM dim_user")[1] == [("ann", "acme")]
