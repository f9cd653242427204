"""What is evaluated, on which data, by which scorers, against which gates."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from eval_pipeline.apps import FunctionApp
from eval_pipeline.engine.settings import Settings
from eval_pipeline.engine.suite_file import SuiteFile
from eval_pipeline.records import SetupError
from eval_pipeline.records.problems import describe_invalid
from eval_pipeline.simulation import ChatApp, ConversationSimulator


class Suite(Settings):
    """Pass one to `evaluate()`. Its fields are that function's arguments of the same names."""

    data: Any
    predict_fn: Callable[..., Any] | None = None

    def __init__(self, **fields: Any) -> None:
        if isinstance(simulator := fields.get("data"), ConversationSimulator):
            fields |= {"data": simulator.test_cases, "simulate": simulator}
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise SetupError(*describe_invalid(error, "Suite", Suite.model_fields)) from None

    def app(self) -> FunctionApp | None:
        kind = ChatApp if self.simulate else FunctionApp
        return kind(self.predict_fn) if self.predict_fn else None

    @property
    def extracts(self) -> bool:
        """An app's own answer is always plain to see, even an empty one."""
        return self.extract_fields and self.predict_fn is None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Suite":
        """From a suite file, or a folder that has a `suite.yaml`."""
        file = SuiteFile.read(Path(path))
        suite = cls(**file.resolve())
        suite._path = file._path
        return suite

    def changed(self, **fields: Any) -> "Suite":
        """A copy with these fields. Those that are None stay as they are."""
        given = {name: value for name, value in fields.items() if value is not None}
        if isinstance(name := given.get("judge_model"), str) and self.judge_model:
            # Another model of the same provider is found at the same place, with the same key.
            model = type(self.judge_model).model_validate(name)
            if model.name.partition("/")[0] == self.judge_model.name.partition("/")[0]:
                price = self.judge_model.price if model.name == self.judge_model.name else None
                update = {"name": model.name, "price": price}
                given["judge_model"] = self.judge_model.model_copy(update=update)
        suite = Suite(**dict(self) | given)
        suite._path = self._path
        return suite
