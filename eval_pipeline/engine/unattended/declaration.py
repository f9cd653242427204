"""The base of these settings."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator

from eval_pipeline.records.problems import suggest


class Declaration(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True
    )

    short_form: ClassVar[str | None] = None
    """The field that may be written alone, in place of a mapping."""

    @model_validator(mode="before")
    @classmethod
    def _from_what_was_written(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return {cls.short_form: written} if cls.short_form else written
        for key in written.keys() - cls.model_fields.keys():
            name = str(key).partition(":")[0]  # After a colon with no space comes the value.
            raise ValueError(f"unknown key `{name}`. {suggest(name, cls.model_fields)}")
        return written
