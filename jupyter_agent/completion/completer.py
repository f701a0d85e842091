"""Asks the model on a thread, one request at a time, so that the kernel is never kept waiting."""

import atexit
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from jupyter_agent.agents.outside import is_outside
from jupyter_agent.completion.prompt import Place, Prompter, insertion
from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import ModelEvent, Progress, Retrying, RoundBegan
from jupyter_agent.core.messages import Request, Usage
from jupyter_agent.core.model import Model, ModelError
from jupyter_agent.core.options import Options
from jupyter_agent.core.rounds import estimated_usage
from jupyter_agent.core.written_calls import without_thinking
from jupyter_agent.models.providers import split_name
from jupyter_agent.models.registry import Models
from jupyter_agent.models.remote import RemoteModel
from jupyter_agent.settings import JupyterAgent

Answer = dict[str, str]  # `text`, `problem`, or nothing


class _Stale(Exception):
    """The user has typed on, or has run a cell."""


class Completer:
    def __init__(self, ctx: ToolContext) -> None:
        self.spent, self.requests = Usage(), 0
        self._ctx, self._prompter = ctx, Prompter(ctx.kernel, ctx.secrets)
        self._options = Options()
        self._models = Models(
            lambda: self._options, ctx.secrets, ctx.config_folder, ctx.data_folder
        )
        self._wanted: Future[Answer] | None = None
        self._model: Model | None = None
        self._must_think: set[str] = set()  # models that refused to reply without reasoning
        self._asking = threading.Lock()
        atexit.register(self._models.close)
        ctx.kernel.shell.events.register("pre_run_cell", self._before_code_runs)

    def answer(self, message: Mapping[str, Any], settings: JupyterAgent) -> Future[Answer] | None:
        """Any message from the page makes the request before it stale.

        The page asks shortly before the user's pause ends, and `wait` is the seconds that remain.
        The prompt is written in that time, and the model is asked only once it has passed.
        """
        due = time.monotonic() + message.get("wait", 0)
        self._cancel()
        if "before" not in message or self._ctx.agent.running:
            return None
        settings.reload()
        options = self._ctx.options
        if not options.completer or options.replay == "only" or settings.faults():
            return None
        place = Place(message["before"], message["after"], message["earlier"])
        request = self._prompter.request(place, options.share)
        self._wanted = future = Future[Answer]()
        arguments = future, options, request, place, due
        threading.Thread(target=self._serve, args=arguments, name="completion", daemon=True).start()
        return future

    def _before_code_runs(self, _info: object) -> None:
        self._cancel()

    def _cancel(self) -> None:
        if self._wanted:
            self._wanted = None
            if isinstance(self._model, RemoteModel):
                self._model.hang_up()

    def _serve(
        self, future: Future[Answer], options: Options, request: Request, place: Place, due: float
    ) -> None:
        answer: Answer = {}
        time.sleep(max(due - time.monotonic(), 0))
        try:
            with self._asking:
                if self._wanted is future:
                    reply = self._ask(options, request, lambda: self._wanted is future)
                    answer = {"text": insertion(reply, place)}
        except _Stale:
            pass
        except Exception as error:  # a thread's traceback would be printed into the user's cell
            if self._wanted is future:
                answer = {"problem": self._ctx.secrets.scrub(str(error))}
        future.set_result(answer)

    def _ask(self, options: Options, request: Request, is_wanted: Callable[[], bool]) -> str:
        if is_outside(options.completion_model):
            raise AgentError(
                f"{options.completion_model} is an agent, which is too slow to complete code. "
                "Choose a model with `%agent /set completion_model PROVIDER:NAME --save`."
            )
        self._options = _for_completion(options)
        self._model = model = self._models.get(options.completion_model)
        if model.capabilities.reasoning and model.name not in self._must_think:
            self._options = replace(self._options, effort="none")
        was_sent = False

        def watch(event: ModelEvent) -> None:
            nonlocal was_sent
            was_sent |= isinstance(event, RoundBegan)
            # A model that is loading is left to finish, or typing would never let it.
            if not is_wanted() and not isinstance(event, Progress):
                raise _Stale
            if isinstance(event, Retrying) and event.seconds:  # by then the user has moved on
                raise AgentError(event.reason)

        try:
            reply = model.reply(request, watch)
        except _Stale:
            if was_sent:  # it reports no usage, but may be billed
                self._count(estimated_usage(model, request, 0))
            raise
        except ModelError as error:
            if "effort=none" not in str(error) or model.name in self._must_think:
                raise
            self._must_think.add(model.name)
            return self._ask(options, request, is_wanted)
        self._count(reply.usage)
        return without_thinking(reply.message.text)[0]

    def _count(self, usage: Usage) -> None:
        self.spent, self.requests = self.spent + usage, self.requests + 1


def _for_completion(options: Options) -> Options:
    """The main model's address and keys apply only to a model of the same provider."""
    provider = split_name(options.completion_model)[0].name
    own = Options(context_window=4096 if provider == "local" else None)
    if not options.model or options.model.partition(":")[0].strip().lower() == provider:
        return replace(
            own,
            base_url=options.base_url,
            extra_headers=options.extra_headers,
            api_key_command=options.api_key_command,
        )
    return own
