"""`POST /v1/traces`."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from eval_pipeline.online.receiver import wire
from eval_pipeline.online.receiver.inbox import Inbox
from eval_pipeline.online.receiver.limits import Limits
from eval_pipeline.online.receiver.lines import Line, line_of
from eval_pipeline.online.receiver.refusal import RefusalError, too_large
from eval_pipeline.records import Secrets

# Exporters give up on a batch after 10 s, so a longer wait would lose it.
_RETRY_SECONDS = "2"

_log = logging.getLogger(__name__)

Hold = Callable[[int], None]


class Receiver:
    def __init__(self, folder: Path, secrets: Secrets, limits: Limits) -> None:
        self.inbox = Inbox(folder, limits)
        self.spans = Counter({"accepted": 0, "rejected": 0})
        self.answers = Counter({200: 0})
        self._secrets, self._limits = secrets, limits
        self._requests = self._held_bytes = 0
        self._decoding, self._writing = asyncio.Lock(), asyncio.Lock()
        self._waiting: list[tuple[bytes, asyncio.Future[OSError | None]]] = []

    async def export(self, request: Request) -> Response:
        try:
            with self._admitted() as hold:
                line = await self._read(request, hold)
                if line.content:
                    hold(len(line.content))
                    await self._write(line.content)
        except RefusalError as refusal:
            return self.refuse(request, refusal.status, refusal.reason)
        self.answers[200] += 1
        self.spans.update(accepted=line.accepted, rejected=line.rejected)
        media_type = _media_type(request)
        return Response(wire.success(media_type, line.rejected, line.reason), 200, None, media_type)

    def refuse(self, request: Request, status: int, reason: str) -> Response:
        reason = self._secrets.redact_text(reason)
        self.answers[status] += 1
        if (count := self.answers[status]).bit_count() == 1:  # A flood must not fill the log.
            _log.warning("Answered %s (%s so far): %r", status, count, reason)
        media_type = wire.JSON if _media_type(request) == wire.JSON else wire.PROTOBUF
        headers = {"Retry-After": _RETRY_SECONDS} if status in (429, 503) else None
        return Response(wire.failure(media_type, reason), status, headers, media_type)

    @contextmanager
    def _admitted(self) -> Iterator[Hold]:
        if self._requests >= self._limits.requests:
            raise RefusalError(429, "There are too many requests at once.")
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            if self._held_bytes + size > self._limits.held_bytes:
                raise RefusalError(503, "Traces arrive faster than they can be written.")
            held += size
            self._held_bytes += size

        self._requests += 1
        try:
            yield hold
        finally:
            self._requests -= 1
            self._held_bytes -= held

    async def _read(self, request: Request, hold: Hold) -> Line:
        media_type = _media_type(request)
        if media_type not in (wire.PROTOBUF, wire.JSON):
            raise RefusalError(415, f"Content-Type must be {wire.PROTOBUF} or {wire.JSON}.")
        packing = request.headers.get("content-encoding", "").lower()
        if packing not in ("", "identity", "none", "gzip"):
            raise RefusalError(415, "Content-Encoding must be gzip, or absent.")
        body = await self._body(request, hold)

        def decode() -> Line:
            content = wire.unpacked(body, self._limits.request_bytes) if packing == "gzip" else body
            return line_of(wire.read_request(content, media_type), self._secrets)

        async with self._decoding:  # More at once would take more memory, and be no faster.
            if await request.is_disconnected():
                raise RefusalError(503, "The exporter gave up before its turn came.")
            return await asyncio.to_thread(decode)

    async def _body(self, request: Request, hold: Hold) -> bytes:
        body, limit = bytearray(), self._limits.request_bytes
        stated = int(request.headers.get("content-length", 0))
        try:
            async with asyncio.timeout(self._limits.request_seconds):
                async for chunk in request.stream():
                    if max(stated, len(body) + len(chunk)) > limit:
                        raise too_large(f"it has more than {limit:,} bytes")
                    hold(len(chunk))
                    body += chunk
        except (TimeoutError, ClientDisconnect):
            # After a 408 an exporter would drop the spans.
            raise RefusalError(503, "The body did not arrive in time.") from None
        return bytes(body)

    async def _write(self, content: bytes) -> None:
        """Whoever's turn it is writes for all who wait, so that they share one fsync."""
        written: asyncio.Future[OSError | None] = asyncio.Future()
        self._waiting.append((content, written))
        async with self._writing:
            if not written.done():
                group, self._waiting = self._waiting, []
                outcome = None
                try:
                    await asyncio.to_thread(self.inbox.append, b"".join(c for c, _ in group))
                except OSError as error:
                    outcome = error
                for _, each in group:
                    each.set_result(outcome)
        if fault := written.result():
            raise RefusalError(503, f"The traces cannot be written: {fault.strerror}.")


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
