"""A run over another run's outputs. It is stored under a name of its own, and is never `latest`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from eval_pipeline.engine import OnProgress, Options, Result, Suite
from eval_pipeline.engine.execution import execute
from eval_pipeline.llm import Model
from eval_pipeline.records import Item, Score
from eval_pipeline.records.runs import SIDE_RUN_MARK
from eval_pipeline.scorers import Scorer
from eval_pipeline.store import read_groups

S = TypeVar("S", bound=Scorer)
AnyModel = Model | str | Mapping[str, Any]

_NAME_ROOM = 80


def side_name(suite: str, kind: str) -> str:
    return f"{suite[:_NAME_ROOM]}{SIDE_RUN_MARK}{kind}"


def side_run(
    of: Result,
    kind: str,
    rows: Iterable[dict[str, Any]],
    scorers: Sequence[Scorer],
    *,
    resume: bool | str = False,
    fresh: bool = False,
    progress: OnProgress | None = None,
    **settings: Any,
) -> Result:
    """A row's position in it is its place in `rows`. The settings are a Suite's."""
    name = side_name(of.run.suite, kind)
    suite = Suite(name=name, data=rows, scorers=list(scorers), store=of.store.path, **settings)
    return execute(suite, Options(resume=resume, fresh=fresh), progress or (lambda _: None))


def identity_of(item: Item) -> dict[str, Any]:
    """The fields that give a row its id and its cluster again: duplicates get numbered anew."""
    return {
        "id": item.id if item.session_id else item.cluster,
        "repeat": item.repeat,
        "session_id": item.session_id,
        "turn": item.turn,
        "tags": item.tags,
    }


def scores_in(result: Result) -> dict[int, dict[str, list[Score]]]:
    """By position, then by scorer."""
    groups = read_groups(result.journal, spans=False, feedback=True)
    return {item.position: said for group in groups for item, said in group}


def changed(scorer: S, **options: Any) -> S:
    """Made anew, as a copy would keep what was worked out of the old options."""
    return type(scorer)(**{n: getattr(scorer, n) for n in scorer.model_fields_set} | options)
