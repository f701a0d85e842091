"""The official MCP client, usable from a test that also drives a kernel or a browser."""

import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types

from tests.support.kernel import PATIENCE


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, /, **arguments):
        """A future. Cancelling it cancels the call."""
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        return text_of(self.start(tool, **arguments).result(PATIENCE))


@contextmanager
def connected(env, *options, name="Some Agent", command=None):
    words = command or [sys.executable, "-m", "jupyter_agent.cli", "mcp"]
    server = StdioServerParameters(command=words[0], args=[*words[1:], *options], env=env)
    client = Client(server, client_info=types.Implementation(name=name, version="1"))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)
