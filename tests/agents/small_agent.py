"""An ACP agent on the official SDK. It asks the model at the address in its first argument.

Beside our tools the model may call these, which make the agent misbehave: `own_shell` (asks
first), `own_read` (does not), `crash` and `impatient` (a script that it gives up on once the file
named by `when` exists).
"""

import asyncio
import itertools
import json
import os
import sys
import urllib.request
from pathlib import Path

import acp
from acp import schema


class Tools:
    """A client of one stdio MCP server."""

    async def start(self, server):
        pipes = {"stdin": -1, "stdout": -1, "limit": 2**25}
        self.child = await asyncio.create_subprocess_exec(server.command, *server.args, **pipes)
        self.ids, self.waiting = itertools.count(1), {}
        self.reader = asyncio.create_task(self.read())
        await self.ask("initialize", protocolVersion="2025-06-18")[1]
        self.listed = (await self.ask("tools/list")[1])["tools"]
        return self

    async def read(self):
        async for line in self.child.stdout:
            message = json.loads(line)
            self.waiting[message["id"]].set_result(message["result"])

    def send(self, **message):
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def ask(self, method, /, **params):
        self.waiting[number := next(self.ids)] = asyncio.Future()
        self.send(id=number, method=method, params=params)
        return number, self.waiting[number]


def ask_model(messages, tools):
    functions = [{"type": "function", "function": {"name": tool["name"]}} for tool in tools]
    body = json.dumps({"messages": messages, "tools": functions})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{sys.argv[1]}/chat/completions", body.encode()) as response:
        for event in (json.loads(line[6:]) for line in response if line.startswith(b"data: {")):
            yield from (choice["delta"] for choice in event["choices"])


def as_part(block):
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    return {"type": "image_url", "image_url": f"data:{block['mimeType']};base64,{block['data']}"}


class SmallAgent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, mcp_servers, **_):
        self.tools, self.messages = await Tools().start(mcp_servers[0]), []
        return schema.NewSessionResponse(session_id="only")

    async def cancel(self, session_id, **_):
        pass

    async def prompt(self, session_id, prompt, **_):
        self.messages.append({"role": "user", "content": prompt[0].text})
        while True:
            said, calls, deltas = "", [], ask_model(self.messages, self.tools.listed)
            while (delta := await asyncio.to_thread(next, deltas, None)) is not None:
                calls += delta.get("tool_calls", ())
                said += (text := delta.get("content", ""))
                content = schema.TextContentBlock(type="text", text=text)
                await self.tell(schema.AgentMessageChunk, "agent_message_chunk", content=content)
            self.messages.append({"role": "assistant", "content": said})
            if not calls:
                await self.report_usage()
                return schema.PromptResponse(stop_reason="end_turn")
            for content in await asyncio.gather(*map(self.use, calls)):
                self.messages.append({"role": "tool", "content": content})

    async def report_usage(self):
        rounds = sum(message["role"] == "assistant" for message in self.messages)
        used = {"input_tokens": 100 * rounds, "output_tokens": 20 * rounds}
        total = schema.CumulativeUsage(total_tokens=120 * rounds, **used)
        await self.tell(schema.UsageUpdate, "usage_update", used=1, size=9, cumulative_usage=total)

    async def tell(self, kind, name, /, **fields):
        await self.client.session_update("only", kind(session_update=name, **fields))

    async def is_allowed(self, **use):
        options = [
            schema.PermissionOption(option_id=kind, name=kind, kind=kind)
            for kind in ("allow_always", "allow_once", "reject_once")
        ]
        answer = await self.client.request_permission("only", schema.ToolCallUpdate(**use), options)
        return answer.outcome.option_id == "allow_once"

    async def use(self, call):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        use = {"tool_call_id": call["id"], "title": name}
        if name == "crash":
            print("Error: out of memory", file=sys.stderr, flush=True)
            os._exit(3)
        if name == "own_shell":
            return "It ran." if await self.is_allowed(kind="execute", **use) else "Rejected."
        if name == "own_read":
            await self.tell(
                schema.ToolCallStart, "tool_call", kind="read", status="completed", **use
            )
            return await asyncio.Future()
        if name == "impatient":
            when = Path(arguments.pop("when"))
            number, _ = self.tools.ask("tools/call", name="run_script", arguments=arguments)
            while not when.exists():
                await asyncio.sleep(0.01)
            self.tools.send(method="notifications/cancelled", params={"requestId": number})
            await self.tools.ask("ping")[1]
            when.unlink()
            return await asyncio.Future()
        assert await self.is_allowed(**use | {"title": f"mcp__jupyter__{name}"})
        result = await self.tools.ask("tools/call", name=name, arguments=arguments)[1]
        return list(map(as_part, result["content"]))


asyncio.run(acp.run_agent(SmallAgent()))
