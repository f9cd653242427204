"""Rows with a goal, as conversations that are yet to be had.

Until a conversation is over, one item with no `turn` stands for the rest of it. So one that is
cut short leaves a row that was not run, and no gate can pass on the turns that happened to be had.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eval_pipeline.datasets import Columns, Dataset
from eval_pipeline.datasets.cells import is_empty
from eval_pipeline.datasets.identity import id_of
from eval_pipeline.records import Item, Problems, SetupError
from eval_pipeline.simulation.simulator import BRIEF, ConversationSimulator


class Scenarios(Dataset):
    def __init__(
        self,
        simulator: ConversationSimulator,
        data: Any,
        columns: Columns,
        repeats: int,
        app_parameters: frozenset[str],
        *,
        set_aside: bool,
    ) -> None:
        super().__init__(data, columns, repeats, app_parameters.union(BRIEF), set_aside=set_aside)
        self._simulator = simulator

    @property
    def digest(self) -> str:
        model = self._simulator.user_model
        return id_of([super().digest, self._simulator.max_turns, model and model.name])

    def groups(self, problems: Problems) -> Iterator[list[Item]]:
        for (scenario,) in super().groups(problems):
            scenario.session_id = scenario.id
            yield [rest_of(scenario, self._simulator.max_turns)]

    def read(self, row: Any, origin: str) -> Item:
        """The brief goes among the expectations, where scorers find it and the app does not."""
        item = super().read(row, origin)
        inputs = dict(item.inputs) if isinstance(item.inputs, dict) else {}
        brief = {key: value for key in BRIEF if not is_empty(value := inputs.pop(key, None))}
        item.expectations = item.expectations | brief
        if "goal" not in item.expectations:
            raise SetupError("a simulated user needs a `goal`, and this row has none. Add it.")
        match item.context:
            case [dict(arguments)]:
                inputs, item.context = inputs | arguments, None
        item.inputs, item.id, item.session_id = inputs, item.id or item.session_id or "", None
        return item


def is_rest(item: Item) -> bool:
    return item.session_id is not None and item.turn is None


def rest_of(turn: Item, max_turns: int) -> Item:
    """What stands for the rest of this turn's conversation."""
    inputs = turn.inputs and {key: v for key, v in turn.inputs.items() if key != "messages"}
    return replace(_unplayed(turn, max_turns, max_turns), inputs=inputs, turn=None)


def next_turn(rest: Item, turn: int, message: str, max_turns: int) -> Item:
    inputs = rest.inputs | {"messages": [{"role": "user", "content": message}]}
    return replace(_unplayed(rest, turn, max_turns), id=f"{rest.id}/{turn + 1}", inputs=inputs)


def _unplayed(item: Item, turn: int, max_turns: int) -> Item:
    """Each conversation has positions for all the turns that it may take, and for its rest."""
    return Item(
        None,
        item.expectations,
        item.tags,
        item.context,
        id=item.session_id or "",
        repeat=item.repeat,
        cluster=item.cluster,
        session_id=item.session_id,
        turn=turn,
        position=item.lead * (max_turns + 1) + turn,
        lead=item.lead,
        origin=item.origin,
        set_aside=item.set_aside,
    )
