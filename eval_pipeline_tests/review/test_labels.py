import shutil
import subprocess
import sys

import duckdb
import pytest

from eval_pipeline import Feedback, add_labels, agreement, scorer
from eval_pipeline.records import SetupError, Source, Span, Trace


@scorer
def judge(outputs) -> bool:
    return outputs.startswith("good")


def rows_of(*outputs):
    return [{"id": n, "inputs": {"n": n}, "outputs": each} for n, each in enumerate(outputs)]


def test_each_raters_latest_label_wins_and_the_run_is_unchanged(evaluate):
    result = evaluate(rows_of("good", "bad"), [judge])
    files = {path: path.read_bytes() for path in result.journal.folder.glob("*.parquet")}
    assert add_labels(result, {0: "no", 1: "no"}, rater="ann") == 2
    add_labels(result, [{"id": 0, "label": "yes", "rationale": "Misread."}], rater="ann")
    add_labels(result.run_id, {0: "yes", 1: "yes"}, rater="bo")
    assert len(agreement(result, "judge").ties) == 1
    assert agreement(result, "judge", "ann").accuracy == 1
    add_labels(result, {1: ""}, rater="bo")
    assert agreement(result, "judge").compared == 2
    assert files == {path: path.read_bytes() for path in result.journal.folder.glob("*.parquet")}

    shutil.rmtree(result.journal.folder)
    query = "SELECT count(*), count(created_at), max(rationale) FROM labels"
    assert result.store.sql(query)[1] == [(6, 6, "Misread.")]
    with duckdb.connect(result.store.database_path) as database:
        assert database.execute(query).fetchall() == [(6, 6, "Misread.")]


@pytest.mark.slow
def test_a_label_holds_only_for_the_same_answer_and_a_sample_for_the_same_rows(evaluate):
    rows = rows_of(*["good"] * 12)
    add_labels(first := evaluate(rows, [judge]), dict.fromkeys(range(12), 1), random_sample=True)
    add_labels(first, {3: "no"})
    assert agreement(evaluate(rows, [judge]), "judge").corrected.labels == 12
    rows[0]["outputs"] = "good, but changed"
    fit = agreement(evaluate(rows, [judge]), "judge", random_sample=True)
    assert (fit.labelled, fit.corrected) == (11, None)
    add_labels(first, dict.fromkeys(range(12), 1), random_sample=False)
    assert agreement(first, "judge").corrected is None


def test_labels_in_the_data_are_not_taken_for_an_apps_new_outputs(evaluate):
    rows = [{"inputs": {"n": n}, "tags": {"human": "yes"}} for n in range(10)]
    result = evaluate(rows, [judge], lambda n: "good")
    assert "of other ones" in repr(agreement(result, "judge"))
    with pytest.raises(SetupError, match="cannot correct"):
        agreement(result, "judge", random_sample=True)


def test_bad_labels_are_all_named_and_none_is_stored(evaluate):
    result = evaluate(rows_of(None), [judge], lambda n: "good", repeats=2)
    with pytest.raises(SetupError, match=r"(?s)which `repeat`.*no output with this id.*`so-so`"):
        add_labels(result, {0: "yes", 7: "yes", (0, 0): "so-so", (0, 1): "yes"})
    assert result.store.sql("FROM labels")[1] == []


@pytest.mark.slow
def test_human_feedback_on_recorded_traces_is_stored_once(evaluate):
    def recorded(n, source):
        said = Feedback("judge", "no", "Rude.", source=Source(source, "ann"))
        root = Span(name="app", span_id=f"{n:016x}", inputs={"n": n}, outputs="good")
        return Trace([root], f"{n:032x}", feedback=[said])

    for _ in range(2):
        result = evaluate([recorded(1, "HUMAN"), recorded(2, "LLM_JUDGE")], [judge])
    (row,) = agreement(result, "judge").disagreements
    assert (row.votes, row.reasons) == ({"ann": False}, {"ann": "Rude."})
    assert result.store.sql("SELECT rater, from_trace FROM labels")[1] == [("ann", True)]
    add_labels(result, {row.item_id: "yes"}, rater="ann")
    assert agreement(result, "judge").accuracy == 1


@pytest.mark.slow
def test_a_sessions_label_is_of_all_its_turns(evaluate):
    @scorer
    def whole(session) -> bool:
        return True

    rows = [row | {"session_id": "chat"} for row in rows_of("good", "good")]
    add_labels(evaluate(rows, [whole]), {"chat": "no"})
    assert agreement(evaluate(rows, [whole]), "whole").accuracy == 0
    rows[1]["outputs"] = "bad"
    with pytest.raises(SetupError, match="no labels"):
        agreement(evaluate(rows, [whole]), "whole")


@pytest.mark.slow
def test_processes_that_write_at_once_lose_no_label(evaluate):
    result = evaluate(rows_of(*["good"] * 20), [judge])
    code = (
        "import sys; from eval_pipeline import add_labels\n"
        "for n in range(20): add_labels('latest', {n: 'yes'}, rater=sys.argv[1])"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, rater]) for rater in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert result.store.sql("SELECT count(*), count(DISTINCT sequence) FROM labels")[1] == [
        (60, 60)
    ]
    assert [pair.rows for pair in agreement(result, "judge").rater_kappas] == [20, 20, 20]


def test_a_csv_that_excel_saved_again_keeps_its_guards_and_still_finds_its_rows(evaluate, tmp_path):
    ids = ["=1+1", "-7", "'tis", "'@own"]
    result = evaluate([{"id": each, "outputs": "good"} for each in ids], [judge])
    sheet = tmp_path / "labels.csv"
    sheet.write_text("id,label,rater\n'=1+1,no,'@ann\n'-7,yes,bo\n'tis,no,bo\n'@own,yes,bo\n")
    assert add_labels(result, sheet) == 4
    stored = [(each.rater, each.value) for each in result.store.labels.on(result.journal)]
    assert stored == [("@ann", False), ("bo", True), ("bo", False), ("bo", True)]
