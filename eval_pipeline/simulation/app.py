"""An app as a simulated user talks to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eval_pipeline.apps import FunctionApp
from eval_pipeline.records import Item
from eval_pipeline.records.messages import conversation

_OF_MLFLOW = "mlflow_session_id"


class ChatApp(FunctionApp):
    """`messages` or `input` gets the whole conversation; any other parameter, its last message."""

    def arguments(self, item: Item, earlier_turns: Sequence[Item]) -> dict[str, Any]:
        given = {key: value for key, value in item.inputs.items() if key != "messages"}
        turns = [(turn.inputs, turn.outputs) for turn in earlier_turns]
        chat = conversation([*turns, (item.inputs, None)])
        unfilled = (
            p for p in self.signature.parameters if p not in (*given, "session_id", _OF_MLFLOW)
        )
        if whole := next((name for name in ("messages", "input") if name in self.parameters), None):
            given[whole] = chat
        else:
            given[next(filter(self.parameters.__contains__, unfilled), "messages")] = chat[-1][
                "content"
            ]
        if self.takes_any or _OF_MLFLOW in self.parameters:
            given[_OF_MLFLOW] = item.conversation_id
        return super().arguments(replace(item, inputs=given), ())
