"""An MCP server made with the official SDK: over stdio, or with `http` on a loopback port."""

import os
import socket
import sys

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("sample")


@server.tool(name="who-am.i", annotations=ToolAnnotations(read_only_hint=True))
def who(ctx: Context) -> str:
    if ctx.headers is None:
        return f"{os.getpid()} {os.environ.get('TEAM_TOKEN')} {os.environ.get('OTHER')}"
    return f"Hello, {ctx.headers['authorization']}"


@server.tool()
def picture() -> Image:
    return Image(data=b"pixels", format="png")


@server.tool()
async def misbehave(how: str) -> str:
    if how == "crash":
        os._exit(3)
    if how == "hang":
        await anyio.sleep(600)
    raise ToolError("no such table")


if __name__ == "__main__":
    if sys.argv[1:]:
        import uvicorn

        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
        uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
    else:
        server.run()
