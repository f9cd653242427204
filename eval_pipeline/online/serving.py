"""Starts a server: its address, and its limits on connections."""

import asyncio
import os
import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from eval_pipeline.records import SetupError

_MAX_CONNECTIONS = 512


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host.strip("[]"), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise SetupError(f"`{host}` is no address. Give a --host such as 127.0.0.1.") from None
    except OSError as error:
        raise SetupError(
            f"{host}:{port} cannot be used: {os.strerror(error.errno or 0)}. "
            "Try another --port or --host."
        ) from None
    # Otherwise an answer's body waits some 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: ASGIApp, header_seconds: float = 10) -> uvicorn.Server:
    """Start it with `run([listener])`. On a signal it answers what it has begun, and ends."""

    class Connection(H11Protocol):
        """uvicorn alone would wait for a request's headers forever, on any number of sockets."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(header_seconds, self._end_if_idle, None)
            if len(self.connections) > _MAX_CONNECTIONS:
                transport.abort()

        def on_response_complete(self) -> None:
            self._timer.cancel()
            self._timer = self.loop.call_later(header_seconds, self._end_if_idle, self.cycle)
            super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _end_if_idle(self, last_request: Any) -> None:
            if self.cycle is last_request:
                self.transport.abort()

    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
