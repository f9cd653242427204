"""Which run is each suite's baseline. Each pin is a file of its own, and the latest wins."""

import os
from pathlib import Path

import orjson

from eval_pipeline.records import Run, StoreError
from eval_pipeline.records.runs import new_run_id, slug
from eval_pipeline.store.store import Store

_FOLDER = "baselines"


def pin(store: Store, run: Run) -> None:
    path = store.path / _FOLDER / slug(run.suite) / f"{new_run_id()}.json"
    write_whole(path, orjson.dumps({"suite": run.suite, "run_id": run.run_id}))


def pinned_runs(store: Store) -> dict[str, str]:
    """By suite, the id of its baseline. These runs must be kept."""
    pinned = {}
    for path in sorted((store.path / _FOLDER).glob("*/*.json")):
        try:
            entry = orjson.loads(path.read_bytes())
            pinned[entry["suite"]] = entry["run_id"]
        except (OSError, ValueError, KeyError, TypeError):
            raise StoreError(f"{path} cannot be read. Delete it, and pin a run again.") from None
    return pinned


def write_whole(path: Path, content: bytes) -> None:
    temporary = path.parent / f".{path.name}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        if temporary.is_file():
            temporary.unlink()
        raise StoreError(f"{path} cannot be written: {error.strerror}.") from None
