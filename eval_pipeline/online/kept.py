"""A small record in a file, which several processes may change."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import BaseModel

from eval_pipeline.records import StoreError
from eval_pipeline.store.baselines import write_whole

R = TypeVar("R", bound=BaseModel)


class Kept(Generic[R]):
    def __init__(self, path: Path, kind: type[R]) -> None:
        self._path, self._kind = path, kind

    def read(self) -> R:
        try:
            return self._kind.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return self._kind()
        except (OSError, ValueError):
            raise StoreError(f"{self._path} cannot be read. Delete it to begin anew.") from None

    @contextmanager
    def changing(self) -> Iterator[R]:
        with FileLock(self._path.with_suffix(".lock")).acquire(poll_interval=0.005):
            record = self.read()
            before = record.model_dump_json()
            yield record
            if (after := record.model_dump_json()) != before:
                write_whole(self._path, after.encode())
