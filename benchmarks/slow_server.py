"""An OpenAI-compatible server on loopback, in a process of its own, that answers every chat after a fixed delay."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sides.common import LINE

DELAY = 0.2
# Sotopia's form of a reply, which we read too.
_MESSAGE = {"role": "assistant", "content": json.dumps({"action_type": "speak", "argument": LINE})}
_ANSWER = {
    "id": "mock",
    "object": "chat.completion",
    "created": 0,
    "model": "mock",
    "choices": [{"index": 0, "finish_reason": "stop", "message": _MESSAGE}],
    "usage": {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430},
}


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Yields the server's address."""
    command, root = [sys.executable, "-m", __name__], Path(__file__).parent.parent
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as process:
        assert process.stdout
        yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"


async def _serve() -> None:
    from aiohttp import web

    body = json.dumps(_ANSWER).encode()

    async def answer(request: web.BaseRequest) -> web.Response:
        await request.read()
        await asyncio.sleep(DELAY)
        return web.Response(body=body, content_type="application/json")

    runner = web.ServerRunner(web.Server(answer, access_log=None), shutdown_timeout=DELAY)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    print(listener.getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # it ends with its parent, however that ends
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(_serve())
