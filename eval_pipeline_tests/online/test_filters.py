from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_pipeline import SetupError, Span, Suite, Trace
from eval_pipeline.records.filters import Filter

TRACE = Trace(
    [Span("chat_v2", end_time_ns=700_000_000)],
    session_id="s1",
    tags={"region": "EU", "my plan": "it's gold", "seats": "12", "long": "a" * 5000},
    metadata={"app.version": 3},
)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("tags.region = 'eu' AND trace.status = 'OK'", True),
        ("(tag.region == \"eu\") and (attributes.status != 'ok')", False),
        ("tags.`my plan` = 'it''s gold'", True),
        ("tags.region IN ('us', 'eu') AND tags.seats NOT IN (1, 2)", True),
        ("tags.seats > 9 AND metadata.app.version = 3", True),
        ("tags.region > 9", False),
        ("tags.absent != 'x'", False),
        ("tags.absent IS NULL AND tags.region IS NOT NULL", True),
        ("metadata.`mlflow.trace.session` = 's1'", True),
        ("trace.execution_time_ms >= 700 AND duration<700.5", True),
        ("name LIKE 'c%_v_'", True),
        ("name LIKE 'chat'", False),
        ("name LIKE 'CHAT%'", False),
        ("name ILIKE 'CHAT%' AND name NOT LIKE '.*'", True),
        (f"tags.long LIKE '{'%a' * 500}%b'", False),
        ("name = 'x AND name = y'", False),
        (" ", True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_filter_matches(text, matches):
    assert Filter.parse(text).matches(TRACE) is matches


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = 'a' OR name = 'b'", "write IN"),
        ("tags.region = eu", "text in quotes"),
        ("name = 'open", "text in quotes"),
        ("status = 'FAILED'", "'OK' or 'ERROR'"),
        ("duration > '5s'", "needs a number"),
        ("duraton > 5", "Did you mean `duration`"),
        ("len(name) > 5", "no field `len`"),
        ("name = 'a' AND", "at its end"),
        ("(" * 9 + "name = 'a'" + ")" * 9, "more than 8 deep"),
        (" AND ".join(["name = 'a'"] * 51), "more than 50 conditions"),
        ("(" * 4001, "longer than 4,000"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_filter_is_refused_when_it_is_given(text, message):
    with pytest.raises(SetupError, match=message):
        Suite(data=[], sample={"filter": text})


_WORDS = "tags.seats tags. name duration ( ) , AND IN NOT LIKE IS NULL = > 'a' ' ` 5"


@given(st.lists(st.sampled_from(_WORDS.split()), max_size=7))
def test_any_text_is_a_filter_or_is_refused(words):
    with suppress(SetupError):
        assert Filter.parse(" ".join(words)).matches(TRACE) in (True, False)
