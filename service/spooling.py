"""Large bodies wait on disk, coming and going, so that a slow client holds neither memory nor a turn."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

BLOCK_BYTES = 1 << 18
STALL_SECONDS = 300.0


@asynccontextmanager
async def spooled_body(request: Request) -> AsyncIterator[IO[bytes]]:
    with SpooledTemporaryFile(BLOCK_BYTES) as file:
        writer = UploadFile(file)  # type: ignore[arg-type]
        async for block in request.stream():
            await writer.write(block)
        yield file


class SpooledResponse(StreamingResponse):
    """Written whole before it is sent, so a failure is an error and never a short download."""

    def __init__(
        self,
        write: Callable[[IO[bytes]], object],
        media_type: str,
        headers: Mapping[str, str] | None = None,
        status: int = 200,
    ) -> None:
        with ExitStack() as cleanup:
            self._file = cleanup.enter_context(SpooledTemporaryFile(BLOCK_BYTES))
            write(self._file)
            cleanup.pop_all()
        headers = {**(headers or {}), "Content-Length": str(self._file.tell())}
        self._file.seek(0)
        super().__init__(iter(lambda: self._file.read(BLOCK_BYTES), b""), status, headers, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Gives up on a client that has stopped reading, to free the disk."""

        async def send_in_time(message: Message) -> None:
            await send(message)
            deadline.reschedule(asyncio.get_running_loop().time() + STALL_SECONDS)

        with self._file, suppress(TimeoutError):
            async with asyncio.timeout(STALL_SECONDS) as deadline:
                await super().__call__(scope, receive, send_in_time)


def response_of(content: bytes, media_type: str, headers: Mapping[str, str] | None, status: int = 200) -> Response:
    if len(content) <= BLOCK_BYTES:
        return Response(content, status, headers, media_type)
    return SpooledResponse(lambda file: file.write(content), media_type, headers, status)
