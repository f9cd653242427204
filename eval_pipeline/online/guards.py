"""Who may reach a server of ours: this machine's programs, or whoever has the token."""

import base64
import hmac
import ipaddress
import os
import re
from collections.abc import Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from eval_pipeline.records import SetupError

TOKEN_VARIABLE = "EVAL_PIPELINE_TOKEN"

_TOKEN = re.compile(r"[!-~]{16,}")
_MAKE_ONE = "Make one with: openssl rand -hex 32"
_ASK_A_PROGRAM = "Bearer", f"Send `Authorization: Bearer`, with the server's {TOKEN_VARIABLE}."
_ASK_A_PERSON = (
    'Basic realm="eval-pipeline"',
    f"Sign in with any name, and the server's {TOKEN_VARIABLE} as the password.",
)

Refuse = Callable[[Request, int, str], Response]


def token_for(host: str) -> str | None:
    """The token that a server on this address asks for. On loopback it may go without."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not _TOKEN.fullmatch(token):
        raise SetupError(
            f"{TOKEN_VARIABLE} needs at least 16 ASCII characters, and no spaces. {_MAKE_ONE}"
        )
    if not token and not is_loopback(host):
        raise SetupError(
            f"Other machines can reach `{host}`, so set {TOKEN_VARIABLE} first. {_MAKE_ONE}"
        )
    return token or None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _in_plain_text(request: Request, status: int, reason: str) -> Response:
    return PlainTextResponse(reason, status)


class Guarded:
    """An app that web pages of other origins cannot use, nor anyone who lacks its token.

    With `sign_in`, a browser asks its user for the token, as the password of Basic authentication.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        refuse: Refuse = _in_plain_text,
        *,
        sign_in: bool = False,
    ) -> None:
        self._app, self._token, self._refuse, self._sign_in = app, token, refuse, sign_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(Request(scope))):
            app = refusal
        await app(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        if _is_from_another_origin(request):
            return self._refuse(request, 403, "Web pages of other origins may not use this server.")
        if self._token:
            if not hmac.compare_digest(self._given(request), self._token.encode()):
                challenge, reason = _ASK_A_PERSON if self._sign_in else _ASK_A_PROGRAM
                response = self._refuse(request, 401, reason)
                response.headers["WWW-Authenticate"] = challenge
                return response
        # A page can point its own name at loopback, and is then of the same origin as we are.
        elif not is_loopback(re.sub(r":\d+$", "", request.headers.get("host", ""))):
            reason = f"Address this server as localhost, or start it with {TOKEN_VARIABLE} set."
            return self._refuse(request, 403, reason)
        return None

    def _given(self, request: Request) -> bytes:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self._sign_in and scheme.lower() == "basic":
            with suppress(ValueError):
                return base64.b64decode(given).partition(b":")[2].strip()
        return given.strip().encode() if scheme.lower() == "bearer" else b""


def _is_from_another_origin(request: Request) -> bool:
    headers = request.headers
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() != headers.get("host", "").lower()
    # Browsers name no origin when they fetch a script or an image. A followed link reads nothing.
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
