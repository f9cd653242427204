import duckdb
import pytest

from eval_pipeline import scorer
from eval_pipeline_tests.cases import answered, exact
from eval_pipeline_tests.datasets.containers import anything, as_csv, read, refusal


@pytest.fixture
def ids(evaluate):
    return lambda rows: list(evaluate(rows, [anything]).result_df["id"])


def chat(*contents, system="Be kind."):
    roles = ["user", "assistant"] * len(contents)
    turns = [{"role": role, "content": text} for role, text in zip(roles, contents, strict=False)]
    return {"messages": [{"role": "system", "content": system}, *turns]}


def test_ids_survive_a_new_system_prompt_new_outputs_and_a_shuffle(ids):
    def rows(system):
        lone = [{"inputs": chat(f"q{n}", system=system), "outputs": system} for n in range(3)]
        turns = [chat("hi", system=system), chat("hi", system, "more", system=system)]
        return lone + [
            {"inputs": each, "outputs": system, "session_id": f"chat {system}", "turn": n}
            for n, each in enumerate(turns)
        ]

    before, after = ids(rows("Be kind.")), ids(rows("Be brief.")[::-1])

    assert before == after[::-1]
    assert len({each.partition("#")[0] for each in before}) == 5


def test_an_id_follows_the_inputs_and_expectations_and_nothing_else(ids):
    row = {"inputs": {"a": "é", "b": 2}, "outputs": "x", "expectations": {"n": 1}}
    alike = [{"inputs": {"b": 2, "a": "e\u0301"}}, {"outputs": "y"}, {"tags": {"k": "v"}}]
    unlike = [{"inputs": {"a": "e", "b": 2}}, {"expectations": {"n": 2}}]

    first, *others = ids([row, *(row | change for change in alike + unlike)])

    assert others[:3] == [f"{first}#2", f"{first}#3", f"{first}#4"]
    assert not any(each.startswith(first) for each in others[3:])


def test_the_same_words_after_different_turns_have_different_ids(ids):
    turns = [("a", "Refund?"), ("a", "Why?"), ("b", "Delivery?"), ("b", "Why?")]

    found = ids([{"session_id": s, "question": text, "answer": "."} for s, text in turns])

    assert len({each.partition("#")[0] for each in found}) == 4


def test_users_ids_are_kept_and_duplicates_numbered_without_a_clash(ids):
    rows = [{"id": each, "answer": "."} for each in ["007", "a", "a#2", "a", " a "]]

    assert ids(as_csv(rows)) == ["007", "a", "a#2", "a#2#2", "a#3"]


def test_duplicates_and_repeats_of_a_row_are_one_cluster(evaluate):
    result = evaluate(answered(2) + answered(1), [exact], repeats=2)

    table = result.result_df
    a, b = table["id"][0], table["id"][2]
    assert list(table["id"]) == [a, a, b, b, f"{a}#2", f"{a}#2"]
    assert list(table["repeat"]) == [0, 1] * 3
    assert clusters(result) == [a, a, b, b, a, a]


def clusters(result):
    with duckdb.connect(".evals/evals.duckdb", read_only=True) as store:
        query = "SELECT cluster FROM items WHERE run_id = ? ORDER BY position"
        return [each for (each,) in store.execute(query, [result.run_id]).fetchall()]


def test_recorded_trials_of_one_row_share_its_id(evaluate):
    rows = [{"question": "q", "answer": f"try {n}", "repeat": n} for n in range(2)]

    table = evaluate(rows, [anything]).result_df

    assert table["id"][0] == table["id"][1]
    assert list(table["repeat"]) == [0, 1]


def test_shuffled_turns_are_sorted_with_their_expectation_and_the_orphan_is_reported(evaluate):
    rows = [
        {"session_id": "s", "turn": "10", "answer": "third", "expected_goal": "a refund"},
        {"answer": "orphan"},
        {"session_id": "s", "turn": "1.0", "answer": "first"},
        {"session_id": "s", "turn": "2", "answer": "second"},
    ]
    seen = []

    @scorer
    def goal(session, expectations):
        seen.append(([turn.outputs for turn in session], expectations))
        return True

    result = evaluate(as_csv(rows), [goal])

    assert seen == [(["first", "second", "third"], {"expected_goal": "a refund"})]
    assert list(result.result_df["outputs"]) == ["third", "orphan", "first", "second"]
    assert result.result_df["goal/value"][2] is True
    assert "No `session_id` on 1 of 4 rows: skipped by goal." in result.run.notes


def test_a_session_with_only_some_turns_numbered_is_refused():
    rows = [{"session_id": "s", "answer": "a", "turn": turn} for turn in (2, None, 1)]

    assert "row 2: it has no `turn`, and others of its session do" in refusal(read, rows)


def test_rows_with_only_outputs_are_no_duplicates_of_each_other(evaluate):
    rows = [{"outputs": f"answer {n}"} for n in range(40)]

    low, _ = evaluate(rows, [scorer(lambda outputs: True, name="ok")]).intervals["ok/mean"]

    assert low > 0.89
