"""Whether two definitions say the same of a row."""

from collections.abc import Mapping
from typing import Any

from eval_pipeline.datasets.identity import id_of
from eval_pipeline.llm import Model
from eval_pipeline.records import Secrets
from eval_pipeline.scorers.base import Scorer
from eval_pipeline.scorers.definitions.dumping import Dumping, tag_of

_WITHOUT_EFFECT = {"description", "aggregations", "timeout", "metrics", "batch_size", "device"}


def define(scorer: Scorer, judge_model: Model | None, secrets: Secrets) -> dict[str, Any]:
    """As a run stores it, with the models that it asks in that run."""
    return Dumping(judge_model, secrets).dump(scorer)


def says_the_same(one: Mapping[str, Any] | None, other: Mapping[str, Any] | None) -> bool:
    """Where its code lies, how its models are reached, and options without effect do not count."""
    return bool(one and other and _deciding(one) == _deciding(other))


def fingerprint(definition: Mapping[str, Any]) -> str:
    """Equal for definitions that say the same, and free of their text."""
    return id_of(_deciding(definition))


def _deciding(definition: Mapping[str, Any]) -> dict[str, Any]:
    options = {k: v for k, v in definition.get("options", {}).items() if k not in _WITHOUT_EFFECT}
    if "models" in definition and not isinstance(options.get("model"), str):
        options.pop("model", None)  # It is the same whether the scorer or the run names it.
    return {key: _essence(part) for key, part in {**definition, "options": options}.items()}


def _essence(data: Any) -> Any:
    tag, content = tag_of(data)
    match tag:
        case "$scorer":
            return _deciding(content)
        case "$code":
            return content["source"], content.get("with")
        case "$model":
            return content["name"], content.get("parameters")
        case "$path":
            return content["sha256"] or content["path"]
    if isinstance(data, dict):
        return {key: _essence(each) for key, each in data.items()}
    return [_essence(each) for each in data] if isinstance(data, list) else data
