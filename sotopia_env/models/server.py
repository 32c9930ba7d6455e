"""The direct client for OpenAI-compatible servers. It spares the milliseconds of CPU that litellm spends on a call."""

import asyncio
import json
from collections.abc import AsyncGenerator, Sequence
from typing import Any, NamedTuple

import aiohttp

from sotopia_env.models import wire
from sotopia_env.models.types import Reply, Request, Settings, Transient, Unreachable


class _Pool(NamedTuple):
    """What the calls of one event loop share."""

    connections: aiohttp.ClientSession
    turnstile: asyncio.Lock
    keeper: object


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


class ServerBackend:
    def __init__(self, name: str, url: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.url = url.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
        key = wire.api_key(settings)
        self.headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})

    async def complete(self, request: Request) -> Reply:
        answer = await self._post("/chat/completions", wire.request_fields(request, self.settings))
        return wire.read_reply(answer, self.settings)

    async def embed(self, texts: Sequence[str]) -> Reply:
        return wire.read_vectors(await self._post("/embeddings", {"input": texts}), len(texts), self.settings)

    async def _post(self, path: str, fields: dict[str, Any]) -> Any:
        payload = json.dumps({"model": self.name} | fields).encode()
        connections, turnstile, _ = await _pool()
        try:
            async with connections.post(
                self.url + path, data=payload, headers=self.headers, allow_redirects=False
            ) as response:
                body = await response.read()
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(f"{error}. Check that the server is up at this address") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Transient(wire.redact(f"{type(error).__name__}: {error}", self.settings)) from None
        # A request is only written on the loop's next pass. If a crowd of replies all went on in this one, no next
        # request would leave before the last was built, and the server would idle and answer in a crowd again.
        async with turnstile:
            await asyncio.sleep(0)
        if response.status != 200:
            raise wire.failure(response.status, body.decode(errors="replace"), response.headers, self.settings)
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            return body.decode(errors="replace")


async def _pool() -> _Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        keeper = _keep_open(loop)
        _pools[loop] = _Pool(await anext(keeper), asyncio.Lock(), keeper)
    return _pools[loop]


async def _keep_open(loop: asyncio.AbstractEventLoop) -> AsyncGenerator[aiohttp.ClientSession]:
    # A loop closes its async generators as it shuts down. That is the only notice that a user's own loop gives.
    connector = aiohttp.TCPConnector(limit=0)
    options = aiohttp.ClientTimeout(total=None)
    try:
        async with aiohttp.ClientSession(
            connector=connector, timeout=options, cookie_jar=aiohttp.DummyCookieJar()
        ) as pool:
            yield pool
    finally:
        del _pools[loop]
