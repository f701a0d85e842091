"""Real agents from their makers' npm packages, each pointed at the scripted model."""

import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.model_server import Handler, ModelServer, Reply

PACKAGES = (
    "@agentclientprotocol/codex-acp@2.13.0",
    "opencode-ai@1.19.5",
    "@github/copilot@1.0.102",
    "@google/gemini-cli@0.72.0",
)
NEW_NETWORK, SET_FLAGS, UP = 0x40000000, 0x8914, 0x1


def installed():
    """The folder that holds their commands."""
    if not shutil.which("npm"):
        pytest.skip("There is no npm on PATH.")
    folder = Path(sys.prefix) / "acp-agents"
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "lock"):
        done = folder / "installed"
        if not done.exists() or done.read_text() != repr(PACKAGES):
            subprocess.run(["npm", "install", "--prefix", folder, *PACKAGES], check=True)
            done.write_text(repr(PACKAGES))
    return folder / "node_modules/.bin"


@contextmanager
def only_loopback():
    """Move this thread, and all that it starts, to a network with no route elsewhere."""
    if sys.platform != "linux":
        pytest.skip("A network of its own needs Linux.")
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open("rb") as usual:
        if libc.unshare(NEW_NETWORK):
            pytest.skip(f"A network of its own is refused: {os.strerror(ctypes.get_errno())}.")
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
            yield
        finally:
            assert not libc.setns(usual.fileno(), NEW_NETWORK)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def set_up_codex(home, url):
    write(
        home / ".codex/config.toml",
        f"""model = "gpt-6.2-sol"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
model_providers.scripted = {{name = "scripted", base_url = "{url}", wire_api = "responses"}}
mcp_servers.clock = {{command = "{sys.executable}", args = ["-m", "mcp_server_time"]}}
mcp_servers.jupyter = {{command = "jupyter", args = ["agent", "mcp"]}}
""",
    )
    return {}


def set_up_opencode(home, url):
    model = {"tool_call": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}}
    configuration = {
        "model": "scripted/scripted",
        "provider": {"scripted": provider | {"models": {"scripted": model}}},
        "permission": {"bash": "allow", "edit": "allow"},  # which must not win over ours
    }
    write(home / ".config/opencode/opencode.json", json.dumps(configuration))
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}


def set_up_copilot(home, url):
    return {
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_MODEL": "gpt-5.4",
        "COPILOT_OFFLINE": "true",
    }


def set_up_gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "model": {"name": "gemini-3.8-flash"},
    }
    write(home / ".gemini/settings.json", json.dumps(settings))
    write(home / ".gemini/.env", "GEMINI_API_KEY=scripted")
    return {"GOOGLE_GEMINI_BASE_URL": url.removesuffix("/v1")}


SET_UP = {
    "codex": set_up_codex,
    "opencode": set_up_opencode,
    "copilot": set_up_copilot,
    "gemini": set_up_gemini,
}


def tools_in(request):
    """Each tool's name as the agent's model must write it, with its namespace if it has one."""
    items = [item for item in request.get("input", ()) if "tools" in item]
    for tool in (tool for holder in (request, *items) for tool in holder.get("tools") or ()):
        for inner in tool.get("tools", ()):
            yield {"namespace": tool["name"], "name": inner["name"]}
        yield from ({"name": each["name"]} for each in tool.get("functionDeclarations", ()))
        if not tool.keys() & {"tools", "functionDeclarations"}:
            yield {"name": tool.get("function", tool).get("name") or tool["type"]}


def is_ours(tool):
    return "jupyter" in tool.get("namespace", "") + tool["name"]


def named(request, name):
    if name == "bash":  # the agent's own, and not ours
        return {"name": name}
    ours = (tool for tool in tools_in(request) if is_ours(tool) and tool["name"].endswith(name))
    return next(ours, {"name": name})


class AgentsModel(ModelServer):
    """The scripted model, also in Responses and Gemini, with each agent's names for our tools."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = AgentsHandler

    def next_reply(self, body):
        request = json.loads(body)
        if "title" in json.dumps(request.get("text", "")):  # Codex names each session
            return Reply('{"title": "A test"}')
        reply = super().next_reply(body)
        if "input" in request:
            calls = [(named(request, name), arguments) for name, arguments in reply.calls]
        else:
            calls = [(named(request, name)["name"], arguments) for name, arguments in reply.calls]
        return Reply(**vars(reply) | {"calls": calls})

    def sent(self, index=-1):
        request = self.requests[index]
        return json.dumps(
            request.get("input") or request.get("contents") or request["messages"],
            ensure_ascii=False,
        )


class AgentsHandler(Handler):
    def do_POST(self):
        if self.path.endswith("/chat/completions"):
            return super().do_POST()
        reply = self.server.next_reply(self.rfile.read(int(self.headers["Content-Length"])))
        if reply.status != 200:
            return self.send_failure(reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        (self.as_responses if self.path.endswith("/responses") else self.as_gemini)(reply)
        return self.wfile.write(b"0\r\n\r\n")

    def as_gemini(self, reply):
        def send(parts, end=None, **more):
            candidate = {"content": {"role": "model", "parts": parts}, "finishReason": end}
            self.send_event(json.dumps({"candidates": [candidate], **more}))

        send([{"text": reply.text}])
        if reply.hold:
            reply.hold.wait(120)
        calls = [{"functionCall": {"name": name, "args": args}} for name, args in reply.calls]
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
        send(calls, "STOP", usageMetadata=usage)

    def as_responses(self, reply):
        if reply.text:
            item = {"type": "message", "id": f"m{next(self.server.call_ids)}", "role": "assistant"}
            self.tell("output_item.added", item=item | {"content": []})
            self.tell("output_text.delta", delta=reply.text)
            if reply.hold:
                reply.hold.wait(120)
            content = [{"type": "output_text", "text": reply.text}]
            self.tell("output_item.done", item=item | {"content": content})
        for tool, arguments in reply.calls:
            item = {"type": "function_call", "arguments": json.dumps(arguments)}
            if isinstance(arguments, str):
                item = {"type": "custom_tool_call", "input": arguments}
            item["call_id"] = f"call_{next(self.server.call_ids)}"
            self.tell("output_item.done", item=item | tool)
        usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        self.tell("completed", response={"id": "response", "usage": usage})

    def tell(self, kind, **fields):
        self.send_event(json.dumps({"type": f"response.{kind}", **fields}))
