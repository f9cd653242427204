"""An app that is a Python function, plain or async, which may stream its answer."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from eval_pipeline.apps.remote import RemoteApp
from eval_pipeline.datasets.images import with_files_read
from eval_pipeline.llm import Clients
from eval_pipeline.pacing import resolved
from eval_pipeline.records import ErrorCode, Item, RowError, SetupError
from eval_pipeline.records.messages import SYSTEM_ROLES, chat_in, conversation, user_turn
from eval_pipeline.records.problems import near_match, quoted
from eval_pipeline.records.values import own_copy
from eval_pipeline.tracing import span_name_of

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class FunctionApp:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = function.name if isinstance(function, RemoteApp) else span_name_of(function)
        self._function = function
        self.signature = (
            function.signature() if isinstance(function, RemoteApp) else inspect.signature(function)
        )
        declared = self.signature.parameters.values()
        self.parameters = frozenset(each.name for each in declared if each.kind in _BY_NAME)
        self.takes_any = any(each.kind is each.VAR_KEYWORD for each in declared)
        self._misfit_of = lru_cache(1024)(self._misfit)

    def check(self, clients: Clients) -> None:
        if isinstance(self._function, RemoteApp):
            self._function.check(clients)

    def misfit(self, item: Item) -> str | None:
        """Why the row's inputs do not fit the app's signature, if they do not."""
        if not isinstance(item.inputs, dict):
            return (
                f"{self.name} is called with `inputs` as keyword arguments, so they must be a dict "
                f"with {quoted(sorted(self.parameters)) or 'no keys'}. Map them under `columns:`."
            )
        return self._misfit_of(tuple(self.arguments(item, ())))

    def call(self, item: Item, earlier_turns: Sequence[Item], timeout: float) -> Any:
        outputs = resolved(self._function(**own_copy(self.arguments(item, earlier_turns))), timeout)
        if isinstance(outputs, AsyncIterator):
            outputs = _joined(resolved(_drained(outputs), timeout))
        elif isinstance(outputs, Iterator):
            outputs = _joined(list(outputs))
        try:
            return with_files_read(own_copy(outputs))  # Now, as its next call may overwrite them.
        except SetupError as error:
            raise RowError(ErrorCode.APP_ERROR, f"It returned a Path, but {error}") from None

    def arguments(self, item: Item, earlier_turns: Sequence[Item]) -> dict[str, Any]:
        arguments = dict(item.inputs)
        if "messages" in self.parameters:
            history = conversation((turn.inputs, turn.outputs) for turn in earlier_turns)
            if "messages" not in arguments:
                # An app that takes only `messages` gets a lone input as the user's message.
                if len(arguments) == 1 and not self.takes_any:
                    arguments = {k: v for k, v in arguments.items() if k in self.parameters}
                arguments["messages"] = history + user_turn(item.inputs)
            elif history and (own := chat_in(arguments)):
                system = [message for message in own if message["role"] in SYSTEM_ROLES]
                arguments["messages"] = system + history + user_turn(own)
        if item.session_id and "session_id" in self.parameters:
            arguments.setdefault("session_id", item.conversation_id)
        return arguments

    def _misfit(self, keys: tuple[str, ...]) -> str | None:
        try:
            self.signature.bind(**dict.fromkeys(keys))
        except TypeError as error:
            unused = self.parameters.difference(keys)
            strays = (key for key in map(str, keys) if key not in self.parameters)
            fixes = (f"Rename `{k}` to `{m}`" for k in strays if (m := near_match(k, unused)))
            return (
                f"its inputs ({quoted(map(str, keys))}) do not fit {self._bare_signature}: "
                f"{error}. {next(fixes, 'Change the inputs')}, or map them under `columns:`."
            )
        return None

    @property
    def _bare_signature(self) -> str:
        """Without the defaults, one of which may be a key."""
        return f"{self.name}({', '.join(self.signature.parameters)})"


async def _drained(chunks: AsyncIterator[Any]) -> list[Any]:
    return [chunk async for chunk in chunks]


def _joined(chunks: list[Any]) -> Any:
    return "".join(chunks) if all(isinstance(chunk, str) for chunk in chunks) else chunks
