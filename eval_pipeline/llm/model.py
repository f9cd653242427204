"""A model, and where and how it is reached."""

import os
import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)

from eval_pipeline.records.problems import suggest
from eval_pipeline.records.secrets import keys_in_request

MODEL_VARIABLE = "EVAL_PIPELINE_JUDGE_MODEL"


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


class Model(BaseModel):
    """Written as a name alone, such as `openai/gpt-4o-mini`, or as a mapping of these fields."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, defer_build=True)

    name: Annotated[str, Field(min_length=1)]
    api_base: Annotated[str | None, Field(repr=False)] = None
    api_key_env: str | None = None
    """The environment variable that holds the key, if not the provider's usual one."""
    api_key: SecretStr | None = None
    api_version: str | None = None
    headers: dict[str, SecretStr] = {}
    rps: PositiveFloat | None = None
    tpm: PositiveFloat | None = None
    concurrency: PositiveInt | None = None
    price: Price | None = None
    parameters: dict[str, Any] = {}
    """Sent with each request: `temperature`, `max_tokens`, `reasoning_effort` and so on."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, written: Any) -> Any:
        for key in written if isinstance(written, dict) else ():
            if key not in cls.model_fields:
                name = str(key).partition(":")[0]  # After a colon with no space comes the value.
                raise ValueError(f"unknown key `{name}`. {suggest(name, cls.model_fields)}")
        return {"name": written} if isinstance(written, str) else written

    @field_validator("name")
    @classmethod
    def _as_litellm_writes_it(cls, name: str) -> str:
        return re.sub(r"^(\w+):/+", r"\1/", name.strip())

    @field_validator("api_base")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url and not re.match(r"https?://\S+$", url, re.IGNORECASE):
            raise ValueError("`api_base` must begin with http:// or https://")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_not_the_key(cls, name: str | None) -> str | None:
        if name and not name.isidentifier():
            raise ValueError("`api_key_env` takes the name of an environment variable, not the key")
        return name

    @property
    def key(self) -> str | None:
        """None leaves it to the provider's usual variable."""
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        return os.environ.get(self.api_key_env, "").strip() if self.api_key_env else None

    def replaced_by(self, name: str) -> "Model":
        """Another model of the same provider is found at the same place, with the same key."""
        other = Model(name=name)
        if other.name.partition("/")[0] != self.name.partition("/")[0]:
            return other
        price = self.price if other.name == self.name else None
        return self.model_copy(update={"name": other.name, "price": price})

    def header_values(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.headers.items()}

    def secrets(self) -> list[str]:
        return [self.key or "", *keys_in_request(self.api_base or "", self.header_values())]


def model_from_environment() -> Model | None:
    name = os.environ.get(MODEL_VARIABLE, "").strip()
    return Model(name=name) if name else None
