"""A plugin's own process. It loads a package's tools, or is the client of an MCP server."""

import asyncio
import inspect
import json
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import EntryPoint
from types import ModuleType
from typing import Any, NoReturn

import psutil

from jupyter_agent.tools.plugins.functions import MUTATES, Declared, declare

Message = dict[str, Any]


class Pipe:
    """Takes over stdin and stdout, so that a plugin's `print` or `input` cannot reach them."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> Message:
        return self._requests.get()

    def send(self, message: Message) -> None:
        self._out.write(json.dumps(message).encode() + b"\n")
        self._out.flush()

    def _listen(self) -> None:
        try:
            for line in self._in:
                self._requests.put(json.loads(line))
        finally:  # the kernel is gone, however it ended
            _leave()


def _leave() -> NoReturn:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(0)


def serve_package(
    entry_point: str, receive: Callable[[], Message], send: Callable[[Message], None]
) -> None:
    tools = {tool.spec.name: tool for tool in _declared(EntryPoint("", entry_point, "").load())}
    listed = [
        {
            "name": name,
            "description": t.spec.description,
            "schema": t.spec.parameters,
            "mutates": t.mutates,
        }
        for name, t in tools.items()
    ]
    send({"tools": listed})
    with asyncio.Runner() as runner:
        while request := receive():
            try:
                os.chdir(request["folder"])
                tool = tools[request["tool"]]
                value = tool.function(**tool.completed(request["arguments"]))
                send({"text": _as_text(runner.run(value) if inspect.iscoroutine(value) else value)})
            except Exception as error:
                send({"text": _described(error), "failed": True})


def _declared(target: Any) -> list[Declared]:
    if isinstance(target, ModuleType):
        routines = filter(inspect.isroutine, vars(target).values())
        target = [function for function in routines if hasattr(function, MUTATES)]
    functions = target if isinstance(target, list | tuple) else [target]
    return [declare(function, getattr(function, MUTATES, True)) for function in functions]


def _as_text(value: object) -> str:
    if isinstance(value, dict | list):
        with suppress(TypeError, ValueError):
            return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}".removeprefix("ToolError: ").rstrip(". :")


def main() -> None:
    pipe = Pipe()
    settings = pipe.receive()
    try:
        if "server" in settings:
            from jupyter_agent.tools.extras import require

            require("mcp", "mcp")
            from jupyter_agent.tools.plugins.mcp_client import serve_mcp

            asyncio.run(serve_mcp(settings["server"], pipe.receive, pipe.send))
        else:
            serve_package(settings["entry_point"], pipe.receive, pipe.send)
    except BaseException as error:
        pipe.send({"fault": _described(error)})
    _leave()


if __name__ == "__main__":
    main()
