"""Keeps keys out of everything that is stored or shown."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qsl, urlsplit

import orjson

MASK = "[redacted]"

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH|COOKIE|^sig", re.IGNORECASE)
# A variable such as PASSWORD=postgres must not blank that word out of users' text.
_RANDOM_LOOKING = re.compile(r"(?=.*[a-zA-Z])(?=.*\d|.{20})[\w+=.:-][\w+/=.:-]{11,}")
# What people give a local server that wants no key, such as "none" or "anything".
_PLACEHOLDER = re.compile(r".{0,7}|[a-zA-Z]{8,12}|\d+")
_ADDRESS = re.compile(r"[\w+:]{1,30}://|/")
_CREDENTIAL = re.compile(
    r"""(
        \b(?:Bearer|Basic)\s(?=[\w.~+/=-]{12})
      | \b(?:api[-_]?key|access[-_]?token|password|secret)["']?\s?[:=]\s?["'](?=[^\s"']{6})
      | [?&](?:[\w-]{0,20}(?:key|token|secret|password)|sig|signature)=
      | ://(?=[^\s/@:]{0,200}:[^\s/@]{1,200}@)
      | \b(?=sk-[\w-]{16})
    )[^\s"'&@,)]+""",
    re.IGNORECASE | re.VERBOSE,
)


_KEY_WORDS = (
    b"api_key",
    b"api-key",
    b"apikey",
    b"authorization",
    b"access_token",
    b"_secret",
    b"secret_key",
)
# Also within JSON that is itself a string, as the attributes of spans often are. A value opens with
# the same escapes as its name closes with, or else the quote ends the string that holds the name.
_NAMED_KEY = re.compile(
    rb"""("[\w.-]{0,60}(?:api[-_]?key|authorization|access_token|client_secret|secret_key)
        (\\*)":\s?(?:\[\s?)?\2"(?:Bearer\s|Basic\s)?)([^"\\]+)""",
    re.IGNORECASE | re.VERBOSE,
)


def named_keys(json: bytes) -> list[str]:
    """The values that are keys by the name that they stand under."""
    return [match[3].decode() for match in _NAMED_KEY.finditer(json)]


def mask_named_keys(json: bytes) -> bytes:
    lowered = json.lower()
    if not any(word in lowered for word in _KEY_WORDS):  # Far quicker than the pattern.
        return json
    return _NAMED_KEY.sub(rb"\1" + MASK.encode(), json)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def keys_in_request(url: str, headers: Mapping[str, str]) -> list[str]:
    parts = urlsplit(url)
    named = [*parse_qsl(parts.query), *headers.items()]
    values = [value.split()[-1] for name, value in named if value.strip() and is_secret_name(name)]
    return [parts.password or parts.username or "", *values]


def mask_credentials(text: str) -> str:
    """Mask whatever has the form of a credential. Meant for error messages and URLs."""
    return _CREDENTIAL.sub(rf"\1{MASK}", text)


def mask_address(text: str) -> str:
    """Instrumentation records whole URLs and connection strings, with their credentials."""
    return mask_credentials(text) if _ADDRESS.match(text) else text


class Secrets:
    """The values that a run knows to be keys, wherever they turn up."""

    def __init__(self, environment: Mapping[str, str], public: Iterable[str | None] = ()) -> None:
        """`public` are the run's own names, which a variable such as PROJECT_KEY may hold too."""
        self._public = set(public)
        self._encoded: list[bytes] = []
        self.add(
            value.strip()
            for name, value in environment.items()
            if name.endswith("API_KEY")
            or (is_secret_name(name) and _RANDOM_LOOKING.fullmatch(value))
        )

    def add(self, values: Iterable[str]) -> None:
        added = {
            orjson.dumps(v)[1:-1]
            for v in set(values) - self._public
            if not _PLACEHOLDER.fullmatch(v)
        }
        self._encoded = sorted(added.union(self._encoded), key=len, reverse=True)

    def redact_named_too(self, json: bytes) -> bytes:
        """What is a key by its name in one place is masked in every place."""
        if mask_named_keys(json) != json:
            named = Secrets({})
            named.add(named_keys(json))
            json = named.redact(json)
        return self.redact(json)

    def redact_text(self, text: str) -> str:
        masked: str = orjson.loads(self.redact(orjson.dumps(text)))
        return masked

    def redact(self, json: bytes) -> bytes:
        for secret in self._encoded:
            json = json.replace(secret, MASK.encode())
        return json
