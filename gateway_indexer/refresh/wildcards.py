"""Tells a real host under a wildcard from a name that somebody made up, which many servers answer all the same."""

import asyncio
import secrets
import socket

from gateway_indexer.config import urls
from gateway_indexer.extraction.jobs import PageJob, Reading
from gateway_indexer.refresh.event_loop import PipelineLoop
from gateway_indexer.refresh.http_client import Response, UnreachableError
from gateway_indexer.refresh.site_client import SiteClient

_LEAST_SHARED_BLOCKS = 0.6


async def is_made_up(client: SiteClient, loop: PipelineLoop) -> bool:
    """A host is real if the DNS or the server treats it otherwise than a name that we make up ourselves."""
    name = urls.split_authority(client.host)[0]
    invented = f"x{secrets.token_hex(6)}{client.site.settings.host.removeprefix('*')}"
    async with client.slots:
        if await _resolves(name) and not await _resolves(invented):
            return False
    await client.wait_for_budget()
    own = await _summary(await client.home_page(name), name, loop)
    try:
        other = await _summary(await client.home_page(invented), invented, loop)
    except UnreachableError:
        return False
    blocks, other_blocks = set(own), set(other)
    return own[:2] == other[:2] and len(blocks & other_blocks) >= _LEAST_SHARED_BLOCKS * len(blocks | other_blocks)


async def _resolves(name: str) -> bool:
    try:
        return bool(await asyncio.get_running_loop().getaddrinfo(name, None))
    except (socket.gaierror, UnicodeError):
        return False


async def _summary(response: Response, name: str, loop: PipelineLoop) -> list[bytes]:
    """The status with any redirect, the title, and the other blocks, all without the host's name."""
    text = f"{response.status} {response.headers.get('location')}\n".encode()
    if response.body:
        coding = response.headers.get("content-encoding")
        reading = await loop.run(PageJob(f"http://{name}/", "text/html", {}, coding, response.body, 0))
        text += reading.content.text if isinstance(reading, Reading) and reading.content else b""
    return text.replace(name.encode(), b"").split(b"\n")
