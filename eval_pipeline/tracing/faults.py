"""A fault that a suite puts into a traced tool, to see how the app copes."""

import builtins
import hashlib
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from eval_pipeline.records import Item, SetupError, Where
from eval_pipeline.records.items import describe_where, matches
from eval_pipeline.records.problems import describe_invalid
from eval_pipeline.tracing.tools import DELAY, ERROR, INTERRUPT

_LONGEST_DELAY = 3600


class Fault(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True
    )

    tool: Annotated[str, Field(min_length=1)] | None = None
    """The name of its span. Unset, the calls of all tools are counted together."""
    call: Annotated[list[PositiveInt], Field(min_length=1)] | Literal["all"] = [1]
    """Which of the tool's calls within a row, from 1."""
    delay: Annotated[float, Field(gt=0, le=_LONGEST_DELAY)] | None = None
    """Seconds to wait before the tool runs."""
    error: Exception | None = None
    """Raised in place of running the tool."""
    interrupt: bool = False
    """Cut the app off before the tool runs, and call it again."""
    share: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Of the rows that match `where`."""
    where: Where = {}

    @field_validator("call", mode="before")
    @classmethod
    def _as_list(cls, written: Any) -> Any:
        return written if written == "all" or isinstance(written, list | tuple) else [written]

    @field_validator("error", mode="before")
    @classmethod
    def _as_exception(cls, written: Any) -> Any:
        """As Python prints one: "TimeoutError: too slow". Other text is a RuntimeError's."""
        if _is_error_class(written):
            return _instance(written)
        if not isinstance(written, str):
            if written is None or isinstance(written, Exception):
                return written
            raise ValueError("write its `error` as text, such as `TimeoutError: too slow`")
        name, _, message = (part.strip() for part in written.partition(":"))
        if _is_error_class(kind := getattr(builtins, name, None)):
            return _instance(kind, message)
        if name.isidentifier() and name.endswith(("Error", "Exception")):
            raise ValueError(
                f"`{name}` is not a built-in exception. Name one, or in Python give your own"
            )
        return RuntimeError(written)

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.kinds or (self.error and self.interrupt):
            raise ValueError("give each fault a `delay`, or one of `error` and `interrupt: true`")
        if self.interrupt and (self.call == "all" or len(self.call) > 1):
            raise ValueError("a row is interrupted once, so give an interruption one `call`")
        return self

    @property
    def kinds(self) -> list[str]:
        given = {DELAY: self.delay, ERROR: self.error, INTERRUPT: self.interrupt}
        return [kind for kind, value in given.items() if value]

    def __str__(self) -> str:
        """All that sets it apart: it is its name in a trace."""
        what = [f"a delay of {self.delay:g} s"] if self.delay else []
        what += [type(self.error).__name__] if self.error else []
        what += ["an interruption"] if self.interrupt else []
        calls = "every call" if self.call == "all" else f"call {', '.join(map(str, self.call))}"
        rows = f", in {self.share * 100:g}% of the rows" if self.share < 1 else ""
        rows += f", where {describe_where(self.where)}" if self.where else ""
        return f"{' and '.join(what)} at {calls} of {self.tool or 'any tool'}{rows}"

    def exception(self) -> Exception:
        """A new one each time, as rows run side by side and each raise adds to its traceback."""
        assert self.error
        # Not `copy`, which calls a constructor whose arguments an SDK's errors do not keep.
        error = type(self.error).__new__(type(self.error), *self.error.args)
        error.args = self.error.args
        vars(error).update(vars(self.error))
        return error


def read_faults(written: Any) -> list[Fault]:
    faults = []
    for number, each in enumerate(written if isinstance(written, list | tuple) else [written], 1):
        try:
            faults.append(Fault.model_validate(each))
        except ValidationError as error:
            problems = describe_invalid(error, f"fault {number}", Fault.model_fields)
            raise SetupError(" ".join(problems)) from None
    return faults


def faults_for(item: Item, faults: Sequence[Fault]) -> list[Fault]:
    """The same for a row and a repeat in every run, whatever other rows and faults there are."""
    return [f for f in faults if matches(item.tags, f.where) and _draw(item, f) < f.share]


def _draw(item: Item, fault: Fault) -> float:
    seed = f"{item.id}\0{item.repeat}\0{fault.tool}\0{fault.call}\0{fault.kinds}"
    return int.from_bytes(hashlib.sha256(seed.encode(errors="replace")).digest()[:6]) / 2**48


def _is_error_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Exception)


def _instance(kind: Any, message: str = "") -> Exception:
    try:
        error: Exception = kind(message or "An injected fault.")
    except TypeError:
        why = f"{kind.__name__} takes more than a message. Give an instance of it as the `error`"
        raise ValueError(why) from None
    return error
