"""Talking to one MCP server with the official SDK. Only a plugin's host imports this."""

import asyncio
import json
import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import one_line

Message = dict[str, Any]

MOST_PAGES = 50


async def serve_mcp(
    server: Mapping[str, Any], receive: Callable[[], Message], send: Callable[[Message], None]
) -> None:
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(await _transport(server, stack)))
        send({"tools": await _listed(client)})
        while request := await _next(receive):
            try:
                send(_reply(await client.call_tool(request["tool"], request["arguments"])))
            except (ConnectionClosedError, SessionNotFoundError):
                raise
            except MCPError as error:
                send({"text": str(error), "failed": True})


async def _next(receive: Callable[[], Message]) -> Message:
    """Not in the loop's own executor, which it would wait for when the connection fails."""
    executor = ThreadPoolExecutor(1)
    try:
        return await asyncio.wrap_future(executor.submit(receive))
    finally:
        executor.shutdown(wait=False)


async def _transport(server: Mapping[str, Any], stack: AsyncExitStack) -> Any:
    if server["command"]:
        # Not the workspace, where `python -m` or `npx` would prefer files of the notebook's author.
        folder = Path(server["cwd"] or "~").expanduser()
        command = (
            str(Path(server["command"]).expanduser())
            if server["command"][0] == "~"
            else server["command"]
        )
        if not folder.is_dir():
            raise ToolError(f'its "cwd", {folder}, is not a folder. Mend mcp.json')
        path = server["env"].get("PATH")
        if not (shutil.which(command, path=path) or shutil.which(folder / command)):
            program = one_line(command.split()[0], 200)  # an argument may be a token
            remedy = 'Put its arguments in "args"' if " " in command else "Install it"
            raise ToolError(
                f'its "command" ({program}) was not found. {remedy}, or give its whole path'
            )
        return StdioServerParameters(
            command=command, args=server["args"], env=server["env"], cwd=folder
        )
    if server["type"] == "sse":
        return sse_client(server["url"], server["headers"])
    timeout = httpx2.Timeout(30, read=None)  # the kernel decides how long a call may take
    http = httpx2.AsyncClient(headers=server["headers"], timeout=timeout)
    return streamable_http_client(server["url"], http_client=await stack.enter_async_context(http))


async def _listed(client: Client) -> list[Message]:
    tools, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    # A server's word that a tool only reads is no reason to skip the card.
    return [
        {
            "name": t.name,
            "description": t.description or "",
            "schema": t.input_schema,
            "mutates": True,
        }
        for t in tools
    ]


def _reply(result: types.CallToolResult) -> Message:
    texts, images = [], []
    for block in result.content:
        if isinstance(block, types.TextContent):
            texts.append(block.text)
        elif isinstance(block, types.ImageContent):
            images.append([block.mime_type, block.data])
        elif isinstance(block, types.EmbeddedResource):
            texts.append(getattr(block.resource, "text", f"[Binary: {block.resource.uri}]"))
        elif isinstance(block, types.ResourceLink):
            texts.append(f"[Link: {block.uri}]")
        else:
            texts.append(f"[Left out: {block.type}]")
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return {"text": "\n".join(texts), "images": images, "failed": result.is_error}
