"""Reads one metric of a run, with one value for each row."""

from typing import TYPE_CHECKING, Any

from eval_pipeline.records import State, Where
from eval_pipeline.store.journal import Journal
from eval_pipeline.store.scores import RANK, has_tags

if TYPE_CHECKING:
    from eval_pipeline.analysis.tally import Mask, Tally

_SCORED, _SKIPPED = (list(State).index(state) + 1 for state in (State.SCORED, State.SKIPPED))

# Feedback of one name is averaged within its row. An error or a skip under the scorer's own name
# holds for each metric that the row lacks; and where the scorer gave only others, it skipped this.
_ROWS = f"""
SELECT position,
    coalesce(
        max(rank) FILTER (own), nullif(max(rank) FILTER (name = scorer), {_SCORED}), {_SKIPPED}
    ) - 1 AS state,
    CASE WHEN count(score) FILTER (own) = count(*) FILTER (own AND rank = {_SCORED})
        THEN avg(score) FILTER (own) END AS score,
    bool_and(passed) FILTER (own) AS passed, bool_or(in_scope) AS in_scope,
    bool_and(json_type(value) IN ('BOOLEAN', 'VARCHAR')) FILTER (own AND score IS NOT NULL)
        AS is_binary
FROM (SELECT *, name = $name AS own, {RANK} AS rank FROM {{feedback}} WHERE scorer = $scorer)
GROUP BY position
"""


def read_feedback_names(journal: Journal) -> list[tuple[str, str]]:
    """Each scorer with each name that it gave. An error about a whole row names no metric."""
    return journal.query(
        """
        WITH named AS (FROM {feedback} WHERE name != scorer)
        SELECT scorer, name FROM {feedback}
        WHERE name != scorer OR state = 'scored'
            OR (scorer, position) IN (SELECT (scorer, position) FROM named)
        GROUP BY ALL ORDER BY name
        """
    )


def read_tally(journal: Journal, scorer: str, name: str, *, ids: bool = False) -> "Tally":
    """Its scale and direction are for the caller to set."""
    from eval_pipeline.analysis.tally import Tally

    columns = journal.columns(
        f"""
        SELECT position AS positions, state::TINYINT AS states, coalesce(score, 'NaN') AS scores,
            coalesce(passed::TINYINT, -1)::TINYINT AS passed, in_scope, hash(cluster) AS clusters,
            repeat AS repeats, {"item_id AS ids," * ids} coalesce(is_binary, true) AS is_binary,
            is_binary IS NOT NULL AS has_number
        FROM ({_ROWS}) JOIN {{items}} USING (position) ORDER BY position
        """,
        {"scorer": scorer, "name": name},
    )
    is_binary = bool(columns.pop("is_binary").all() & columns.pop("has_number").any())
    return Tally(**columns, is_binary=is_binary)


def in_slice(journal: Journal, tally: "Tally", where: Where) -> "Mask":
    """A row whose tags could not be read may belong to any slice."""
    import numpy as np

    parameters: dict[str, Any] = {}
    unread = "set_aside IS NOT NULL AND tags = json_object()"
    sql = f"SELECT position FROM {{items}} WHERE {has_tags(where, parameters)} OR {unread}"
    return np.isin(tally.positions, journal.columns(sql, parameters)["position"])
