"""Sends a library's prompts through the run's client: paced, cached, capped and audited."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, ValidationError

from eval_pipeline.llm import InvalidReply, Question, current_context
from eval_pipeline.scorers.judges import Judge


class Relay:
    """Serves one row."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._failure: Exception | None = None
        self.model_name: str | None = None
        self.all_cached = True

    def ask(self, prompt: str, form: type[BaseModel]) -> BaseModel:
        if self._failure:  # The client has retried already.
            raise self._failure
        try:
            return form.model_validate(self._send(prompt, form))
        except Exception as error:
            self._failure = error
            raise

    @contextmanager
    def raising_its_failure(self) -> Iterator[None]:
        """Some metrics catch a failed call, and make a score of the calls that are left."""
        try:
            yield
        except Exception:
            if not self._failure:
                raise
        if self._failure:
            raise self._failure

    def _send(self, prompt: str, form: type[BaseModel]) -> Any:
        judge = self._judge
        with current_context() as context:
            client = context.clients.of(judge.model)
            question = Question(
                messages=[{"role": "user", "content": prompt}],
                schema=_strict_schema(form),
                parse=partial(_read, form),
                parameters=judge.inference_params,
                timeout=judge.timeout,
                repeat=context.repeat,
                audit=context.audit,
                room=judge.room,
            )
            answer, cache_hit, _ = client.ask(question)
        self.model_name = client.endpoint.model.name
        self.all_cached &= cache_hit
        return answer


@cache
def _strict_schema(form: type[BaseModel]) -> dict[str, Any]:
    from openai import pydantic_function_tool

    return pydantic_function_tool(form)["function"]["parameters"]


def _read(form: type[BaseModel], reply: str) -> dict[str, Any]:
    text = reply if reply.lstrip().startswith(("{", "```")) else reply.split("</think>", 1)[-1]
    try:
        answer = form.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the whole"
        raise InvalidReply(f"it does not fit the schema ({place}: {first['msg']})") from None
    if getattr(answer, "verdicts", None) == []:  # DeepEval would give that full marks.
        raise InvalidReply("its list of verdicts is empty")
    return answer.model_dump(mode="json", by_alias=True)
