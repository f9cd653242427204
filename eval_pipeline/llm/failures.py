"""What a provider's error means. litellm's classes alone do not say: they mix unlike causes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from eval_pipeline.pacing import Kind, Setback
from eval_pipeline.pacing.setbacks import diagnose, is_out_of_credit, status_of
from eval_pipeline.records import ErrorCode, RowError
from eval_pipeline.records.values import shorten

_TOO_LARGE = re.compile(r"request too large|context[_ ](length|window)|prompt is too long", re.I)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|flagged", re.I)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid|expired)", re.I)
_OPTIONAL_PARAMETERS = {
    "logprobs": re.compile("logprobs", re.I),
    "temperature": re.compile("temperature", re.I),
    "response_format": re.compile(r"response[_ ]format|json[_ ]schema|structured output", re.I),
    "max_tokens": re.compile("max_completion_tokens"),
}
_CODES = {
    Kind.TIMED_OUT: ErrorCode.SCORER_TIMEOUT,
    Kind.TRANSIENT: ErrorCode.PROVIDER_DOWN,
    Kind.OVERLOADED: ErrorCode.PROVIDER_DOWN,
}
_PREFIXES = re.compile(r"^(litellm\.\w+: |\w+(Error|Exception)( -|:) )+")
_QUOTA_HEADERS = ("x-ratelimit-{what}-{unit}", "anthropic-ratelimit-{unit}-{what}")


def diagnose_provider(error: BaseException) -> Setback:
    message, status = describe(error), status_of(error) or 0
    if _cause_in_request(error):
        return Setback(Kind.OWN)
    if _forbids_probabilities(error):
        return Setback(Kind.OWN)
    if is_out_of_credit(message) or status == 402:
        return Setback(Kind.FATAL, f"the account is out of credit. {message}")
    if status in (401, 403) or _BAD_KEY.search(message):
        return Setback(Kind.FATAL, f"the key was refused. {message}")
    if status == 404:
        return Setback(Kind.FATAL, f"the model or its URL was not found. {message}")
    setback = diagnose(error)
    # A gateway that gave up is a passing fault; only our own time-out has used up the time.
    transient = (
        status == 504
        or setback.kind is Kind.UNREACHED
        or (setback.kind is Kind.OWN and status >= 500)
    )
    return Setback(Kind.TRANSIENT if transient else setback.kind, message, setback.retry_after)


def as_row_error(error: BaseException) -> RowError:
    kind = diagnose_provider(error).kind
    usual = _CODES.get(kind, ErrorCode.PROVIDER_ERROR)
    return RowError(_cause_in_request(error) or usual, describe(error))


def refused_parameter(error: BaseException, sent: Mapping[str, Any]) -> str | None:
    """The parameter, of those that we can do without, for which the request was refused."""
    is_rejected = status_of(error) in (400, 422) or _forbids_probabilities(error)
    if not is_rejected or _cause_in_request(error):
        return None
    text = str(error)
    return next(
        (n for n, sign in _OPTIONAL_PARAMETERS.items() if n in sent and sign.search(text)), None
    )


def scarce_quota(headers: Mapping[str, Any], tokens_per_call: int) -> float | None:
    """Calls a second that the headers allow, once they say that the quota is nearly spent."""
    rates = []
    for unit, per_call in (("requests", 1), ("tokens", tokens_per_call)):
        for form in _QUOTA_HEADERS:
            with suppress(KeyError, TypeError, ValueError):
                limit, remaining = (
                    float(headers[form.format(what=what, unit=unit)])
                    for what in ("limit", "remaining")
                )
                if 0 <= remaining < limit / 10:
                    rates.append(limit / 60 / per_call)
    return min(rates, default=None)


def describe(error: BaseException) -> str:
    status = status_of(error)
    message = shorten(_PREFIXES.sub("", str(error)), 1000)
    return f"{type(error).__name__} ({status}): {message}" if status else message


def _cause_in_request(error: BaseException) -> ErrorCode | None:
    name, text = type(error).__name__, str(error)
    if (status_of(error) or 0) >= 500:
        return None
    if name == "ContextWindowExceededError" or _TOO_LARGE.search(text):
        return ErrorCode.CONTEXT_OVERFLOW
    if name == "ContentPolicyViolationError" or _FILTERED.search(text):
        return ErrorCode.CONTENT_FILTERED
    return None


def _forbids_probabilities(error: BaseException) -> bool:
    """OpenAI says so of some models with the status of a refused key."""
    return status_of(error) == 403 and "logprobs" in str(error)
