"""A model that needs no account: llama.cpp in a child process, so that its crash is not ours."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

from jupyter_agent.core.events import ModelEvent, Progress, RoundBegan
from jupyter_agent.core.messages import Reply, Request, UserMessage
from jupyter_agent.core.model import ModelError
from jupyter_agent.core.text import one_line
from jupyter_agent.models import weights
from jupyter_agent.models.chat import ChatCompletions
from jupyter_agent.models.connection import POLL_SECONDS
from jupyter_agent.models.facts import Facts
from jupyter_agent.models.failures import Failure
from jupyter_agent.models.prefix_cache import PrefixCache
from jupyter_agent.models.providers import Provider
from jupyter_agent.models.remote import RemoteModel, Services
from jupyter_agent.models.wire import Json, Target

REMEDIES = {
    "download": "Check the network and the free disk space, or use local:PATH of a GGUF file.",
    "load": "Check that the file is whole and fits in memory; the log is {log}.",
}


CACHE_SECONDS = 900.0  # to read one chunk of the prompt, on the slowest machine


class ChatWithProgress(ChatCompletions):
    def take(self, event: Json) -> None:
        if progress := event.get("prompt_progress"):
            done, total = (progress[name] - progress["cache"] for name in ("processed", "total"))
            reading = Progress(f"Reading the prompt: {done} of {total} tokens", done / (total or 1))
            self.draft.events.append(reading if done < total else RoundBegan())
        super().take(event)


class EmbeddedModel(RemoteModel):
    wire = ChatWithProgress

    def __init__(self, provider: Provider, model: str, services: Services, folder: Path) -> None:
        super().__init__(provider, model, services)
        self.weights, self._family = weights.locate(model), weights.Family()
        self._log, self._cache_folder = folder / "embedded.log", folder / "prefixes"
        self._cache: PrefixCache | None = None
        self._prepared: list[Request] = []  # the prompt prefixes that the server has read
        self.process: subprocess.Popen[str] | None = None
        self._address, self._secret, self._window = "", token_hex(24), 0
        self._shown = Facts()
        services.secrets.add([self._secret])

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        window = self.capabilities.context_window
        if not self.process or self.process.poll() is not None or window != self._window:
            self._start(window, emit)
        request = replace(request, system=request.system + self._family.system_suffix)
        if request.cache_key:  # a conversation, not a single question
            self._prepare(request, emit)
        # A small model can ramble until its window is full.
        limit = request.max_output_tokens or window // 4
        reply = super().reply(replace(request, max_output_tokens=limit), emit)
        # A template's empty thinking block leaves a line break before the text.
        return replace(reply, message=replace(reply.message, text=reply.message.text.lstrip("\n")))

    def demote(self, lacks: Facts) -> None:
        self._shown |= lacks

    def base_url(self) -> str:
        return f"{self._address}/v1"

    def close(self) -> None:
        super().close()
        if process := self.process:
            self.process = None
            process.kill()
            process.wait()

    @cached_property
    def _described(self) -> Facts:
        try:
            return self.provider.assumed | weights.describe(self.weights)
        except (OSError, ValueError):  # loading it will say what is wrong
            return self.provider.assumed | Facts(window=weights.WINDOW)

    def _facts(self) -> Facts:
        return self._described | self._shown

    def _headers(self, url: str, body: bytes | None) -> dict[str, str]:
        return {"content-type": "application/json", "authorization": f"Bearer {self._secret}"}

    def _names(self) -> dict[str, str]:
        return super()._names() | {
            "reach": f"Ask again to restart the embedded model; its log is {self._log}."
        }

    def _prepare(self, request: Request, emit: Callable[[ModelEvent], None]) -> None:
        fixed = Request(request.system, request.messages[: request.examples], request.tools)
        if not self._cache or fixed in self._prepared:
            return
        wire = self.wire(Target(self.provider, self.model, self._facts()))
        endings = ((*fixed.messages, UserMessage(text)) for text in "AB")
        # If the server refuses any of this, the request itself will say why.
        with contextlib.suppress(Failure):
            self._cache.prepare([wire.body(replace(fixed, messages=m)) for m in endings], emit)
        self._prepared.append(fixed)

    def _start(self, window: int, emit: Callable[[ModelEvent], None]) -> None:
        self.close()
        if not weights.is_installed():
            raise ModelError(weights.NOT_INSTALLED)
        order = {"kernel": os.getpid(), "key": self._secret, "window": window}
        order["cache"] = str(self._cache_folder) if _made(self._cache_folder) else ""
        try:
            self._address = self._await_address(self._spawn(order | asdict(self.weights)), emit)
            if path := weights.on_disk(self.weights):
                self._adopt(path, cached=bool(order["cache"]))
        except BaseException:
            self.close()
            raise
        self._window = window
        vars(self).pop("_described", None)  # a file that has just arrived can now be read

    def _adopt(self, path: Path, cached: bool) -> None:
        """Use the sampling settings and the prefix cache that belong to this model file."""
        self._family, self._prepared = weights.family(path), []
        body = {**self.provider.extra_body, **self._family.sampling}
        self.provider = replace(self.provider, extra_body=body)
        stat = path.stat()
        identity = f"{path} {stat.st_size} {stat.st_mtime_ns} {version('xllamacpp')}"
        self._cache = PrefixCache(self._cache_folder, self._post, identity) if cached else None

    def _post(self, path: str, body: Json) -> Any:
        return self.fetch(f"/..{path}", body, CACHE_SECONDS)

    def _spawn(self, order: dict[str, Any]) -> IO[str]:
        try:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("w") as log:
                # -P: a file in the user's folder must not stand in for a library.
                self.process = process = subprocess.Popen(
                    [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))],
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True,
                    # Out of the kernel's group, so that Stop does not unload the model.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )  # fmt: skip
            assert process.stdin and process.stdout
            with process.stdin:
                print(json.dumps(order), file=process.stdin)
        except OSError as error:
            raise ModelError(f"The embedded model could not be started: {error}.") from None
        return process.stdout

    def _await_address(self, output: IO[str], emit: Callable[[ModelEvent], None]) -> str:
        name = Path(self.weights.file).name
        stage, detail = "load", "its process ended"
        for report in _reports(output):
            if "address" in report:
                return str(report["address"])
            if "failed" in report:
                stage, detail = report["failed"], report["detail"]
            elif report["stage"] == "load":
                emit(Progress(f"Loading {name}"))
            elif total := report["total"]:
                sizes = f"{weights.size_text(report['done'])} of {weights.size_text(total)}"
                emit(Progress(f"Downloading {name}: {sizes}", min(1, report["done"] / total)))
            else:
                emit(Progress(f"Downloading {name}"))
        detail = one_line(self._services.secrets.scrub(detail), 160).rstrip(".")
        remedy = REMEDIES[stage].format(log=self._log)
        raise ModelError(f"Could not {stage} {name} ({detail}). {remedy}")


def _made(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder.is_dir()


def _reports(output: IO[str]) -> Iterator[dict[str, Any]]:
    """Read on a thread, since on Windows an interrupt cannot end a read."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        with output:
            for line in output:
                lines.put(line)
        lines.put("")

    threading.Thread(target=read, name="embedded model", daemon=True).start()
    while True:
        try:
            line = lines.get(timeout=POLL_SECONDS)
        except queue.Empty:
            continue
        if not line:
            return
        if line.startswith("{"):
            yield json.loads(line)
