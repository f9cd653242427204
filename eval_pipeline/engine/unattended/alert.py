"""`alerts:`"""

import hashlib
import os
import re
from typing import Any, Literal, Self

from pydantic import SecretStr, field_validator, model_validator

from eval_pipeline.engine.unattended.declaration import Declaration

_VARIABLE = re.compile(r"\$?\{?([A-Za-z_]\w*)\}?", re.ASCII)
_URL = re.compile(r"https?://[^\s/?#]\S*", re.IGNORECASE)


class Alert(Declaration):
    """A webhook. Written alone, it is the name of the variable that holds its URL, or the URL."""

    url_env: str | None = None
    url: SecretStr | None = None
    format: Literal["json", "slack"] | None = None
    """Unset, it is `slack` for an address of Slack's."""
    include_text: bool = False
    """Send reasons and error messages too, which may quote users' text."""

    @model_validator(mode="before")
    @classmethod
    def _url_or_variable(cls, written: Any) -> Any:
        if isinstance(written, str):
            written = {"url": written}
        url = written.get("url") if isinstance(written, dict) else None
        if isinstance(url, str) and _VARIABLE.fullmatch(url) and "url_env" not in written:
            return written | {"url": None, "url_env": url}
        return written

    @field_validator("url_env")
    @classmethod
    def _names_a_variable(cls, written: str | None) -> str | None:
        if written is None:
            return None
        if not (match := _VARIABLE.fullmatch(written)):
            raise ValueError("`url_env` is the name of a variable, such as ALERT_WEBHOOK")
        return match[1]

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either `url_env`, the variable that holds the URL, or `url`")
        if self.url is not None and self.address() is None:
            raise ValueError("a webhook's URL begins with https:// or http://, and has no spaces")
        return self

    @property
    def name(self) -> str:
        """Safe to store and to show, unlike the URL."""
        return self.url_env or name_of_url(self.address() or "")

    def address(self) -> str | None:
        """None if its variable holds no URL."""
        url = self.url.get_secret_value() if self.url else os.environ.get(self.url_env or "", "")
        return url.strip() if _URL.fullmatch(url.strip()) else None


def name_of_url(url: str) -> str:
    return f"webhook-{hashlib.sha256(url.encode()).hexdigest()[:12]}"
