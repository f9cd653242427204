import csv
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from eval_pipeline import (
    Feedback,
    SetupError,
    Span,
    Trace,
    add_labels,
    export,
    export_ratings,
    scorer,
)
from eval_pipeline import evaluate as run_evaluation
from eval_pipeline.cli import app as cli
from eval_pipeline.records.formulas import guarded, unguarded
from eval_pipeline.reports.spreadsheets import check_fits_a_sheet, write_spreadsheet
from eval_pipeline_tests.awkward import awkward_run

FORMATS = ["csv", "xlsx", "jsonl", "parquet"]
KEY = "a-made-up-key-for-tests"
ALICE = "alice@example.com"


@scorer
def fine(outputs):
    return Feedback(value=True, rationale=f"Of {outputs}", metadata={"by": ALICE})


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return awkward_run(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two tenants, and a row of neither."""
    root = Span("app", inputs={"q": "Hi"}, outputs=f"Dear {ALICE.upper()}.")
    trace = Trace([root], user_id=ALICE, session_id=f"{ALICE}/1", metadata={"tenant": "acme"})
    tags = {"owner": ALICE, "at": "2026-03-04T05:06:07Z", "created_at": "1772600767", "plan": "pro"}
    rows = [
        {"id": f"{ALICE}-1", "trace": trace, "tags": tags | {"tenant": "globex"}},
        {
            "id": "b",
            "inputs": {"q": "Add 42", "who": {"userName": "Bob Roe"}},
            "outputs": "two",
            "tags": {"user": "42", "tenant": "acme", "ticket": "42/a"},
        },
        {"id": "c", "inputs": {"q": "?"}, "outputs": "secret", "tags": {"tenant": "globex"}},
        {"id": "d", "inputs": {"q": "?"}, "outputs": "nobody's"},
    ]
    result = run_evaluation(rows, [fine], store=tmp_path_factory.mktemp("store"), progress=False)
    add_labels(result, {"b": False}, rater="carol")
    return result


def test_spreadsheets_keep_formulas_as_text_and_numbers_as_numbers():
    texts = ["=1+1", "+1", "-1", "@a", "\t=1", " =1", "<r>a&<b</r>", "é"]
    for name in ("a.csv", "a.xlsx"):
        write_spreadsheet(Path(name), ["=text", "number"], [(text, -1.5) for text in texts])

    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["'=text", "number"]
    assert rows == [[f"'{text}", -1.5] for text in texts[:6]] + [[t, -1.5] for t in texts[6:]]
    cells = openpyxl.load_workbook("a.xlsx").active.iter_rows(min_row=2)
    assert [(a.value, a.data_type, b.value) for a, b in cells] == [(t, "s", -1.5) for t in texts]


@given(st.text("'=-+@ \t\ra", max_size=4))
def test_a_guard_comes_off_exactly(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).startswith(tuple("=+-@\t\r"))


def test_a_workbook_meets_its_limits_openly(evaluate):
    result = evaluate([{"inputs": {"q": "?"}, "outputs": "😀" * 20_000}], [fine])

    (note,) = export(result, "a.xlsx").notes

    assert "`outputs` of row 2" in note
    cell = openpyxl.load_workbook("a.xlsx").active["C2"].value
    assert len(cell.encode("utf-16-le")) <= 2 * 32_767
    with pytest.raises(SetupError, match="`outputs` was cut"):
        evaluate("a.xlsx", [fine])
    with pytest.raises(SetupError, match="1,048,575 rows"):
        check_fits_a_sheet(1_048_576, 1)


def test_an_export_has_the_rows_of_result_df(awkward):
    assert export(awkward, "a.jsonl").rows == 5
    assert lines("a.jsonl") == awkward.result_df.to_dict("records")


@pytest.mark.parametrize("ending", FORMATS)
def test_awkward_rows_read_back_as_data(awkward, evaluate, ending):
    export(awkward, f"a.{ending}")

    before, after = awkward.result_df, evaluate(f"a.{ending}", [fine]).result_df

    for column in ("id", "inputs", "expectations", "context", "tags", "app_error"):
        assert list(after[column]) == list(before[column]), column
    outputs = list(after.outputs)
    if ending in ("csv", "xlsx"):
        outputs[1] = json.loads(outputs[1])
    assert outputs == list(before.outputs)
    assert after["fine/state"][2] == "app_failed"


@pytest.mark.slow
@pytest.mark.parametrize("ending", FORMATS)
def test_awkward_ratings_are_all_exported(awkward, ending, monkeypatch):
    monkeypatch.setenv("EVAL_PIPELINE_HASH_KEY", KEY)
    for role in (None, "analyst", "operator"):
        assert export_ratings(f"a.{ending}", role=role, store=awkward.store.path).rows == 10


def test_a_tenant_gets_only_its_own_rows(shared):
    export(shared, "rows.jsonl", tenant="acme")
    export_ratings("ratings.jsonl", tenant="globex", store=shared.store.path)

    assert [row["id"] for row in lines("rows.jsonl")] == [f"{ALICE}-1", "b"]
    assert [row["id"] for row in lines("ratings.jsonl")] == ["c"]
    for nobody in ("", "Acme", "' OR true --"):
        with pytest.raises(SetupError, match="no rows of the tenant"):
            export(shared, "none.csv", tenant=nobody)


def test_an_analyst_sees_no_user_and_no_time_of_day(shared, monkeypatch):
    monkeypatch.setenv("EVAL_PIPELINE_HASH_KEY", KEY)
    export(shared, "rows.jsonl", role="analyst")
    export_ratings("ratings.jsonl", role="analyst", store=shared.store.path)
    monkeypatch.setenv("EVAL_PIPELINE_HASH_KEY", KEY[::-1])
    export(shared, "other.jsonl", role="analyst")

    written = (Path("rows.jsonl").read_text() + Path("ratings.jsonl").read_text()).lower()
    for told in ("alice", "bob", "carol", "05:06", "1772600767", '"42', shared.run_id[:15], KEY):
        assert told not in written
    (first, second, *_), rating = lines("rows.jsonl"), lines("ratings.jsonl")[0]
    alice = rating["user_id"]
    assert first["outputs"] == f"Dear {alice}."
    assert first["tags"]["owner"] == rating["metadata"]["by"] == alice
    assert lines("other.jsonl")[0]["tags"]["owner"] != alice
    assert first["tags"]["at"] == first["tags"]["created_at"] == "2026-03-04"
    assert rating["rated_at"] == shared.run.started_at.date().isoformat()
    assert second["inputs"]["q"] == "Add 42"


def test_an_operator_lacks_restricted_fields(shared):
    export(shared, "rows.jsonl", role="operator", restrict=["tags.plan", "Trace ID"])

    first, *_ = lines("rows.jsonl")
    assert list(first) == ["id", "tags", "repeat", "fine/value", "fine/state", "fine/error_code"]
    assert "plan" not in first["tags"]
    assert "alice" not in Path("rows.jsonl").read_text()
    assert "user" not in lines("rows.jsonl")[1]["tags"]


@pytest.mark.parametrize(
    ("name", "limits", "cause"),
    [
        ("a.csv", {"role": "analyst"}, "EVAL_PIPELINE_HASH_KEY"),
        ("a.csv", {"role": "admin"}, "no role `admin`"),
        ("a.xlsx", {"restrict": "plam"}, "`plan`"),
        ("a.json", {"role": "operator"}, "cannot be limited"),
        ("a.pb", {"tenant": "acme"}, "cannot be limited"),
        ("a.txt", {}, "no format"),
    ],
)
def test_a_refused_export_leaves_the_old_file(shared, name, limits, cause):
    Path(name).write_text("old")

    with pytest.raises(SetupError, match=cause):
        export(shared, name, **limits)

    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "old"}


def test_the_command_passes_its_limits_on(shared):
    limits = ["--tenant", "acme", "--role", "operator", "--restrict", "tags"]
    arguments = ["--ratings", "--out", "a.jsonl", "--store", str(shared.store.path), *limits]

    assert "Rows: 3" in CliRunner().invoke(cli, ["export", *arguments]).output
    assert {"tags", "rationale", "user_id", "rater"}.isdisjoint(lines("a.jsonl")[0])
