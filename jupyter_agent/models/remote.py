"""A model behind HTTP: its address, key, record, retries and cost."""

import contextlib
import importlib
import json
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from jupyter_agent.core.events import ModelEvent, Retrying, RoundBegan
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import AssistantMessage, Reply, Request, Usage
from jupyter_agent.core.model import Capabilities, ModelError
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets, is_secret_name
from jupyter_agent.models import address, prices, tuning
from jupyter_agent.models.connection import Connection
from jupyter_agent.models.facts import Facts, capabilities
from jupyter_agent.models.failures import Cause, Failure, refusal
from jupyter_agent.models.habits import Habits
from jupyter_agent.models.history import Echo, Reader, prepared
from jupyter_agent.models.keys import Keys
from jupyter_agent.models.providers import Provider
from jupyter_agent.models.records import LASTS, LATER, LOCAL_LASTS, SOON, Record, Records
from jupyter_agent.models.wire import MALFORMED, Json, Target, Wire

METADATA_SECONDS = 2.0
LONGEST_WAIT = 60.0
FIRST_WAIT = 0.5
ROOM_TO_THINK = 4096  # tokens, since thinking counts against the limit on a short answer
LARGEST_ERROR, LARGEST_METADATA = 2**16, 2**24
ABOUT_THE_BODY = (Cause.REFUSED, Cause.NO_THINKING)


@frozen
class Services:
    """What all the models of one kernel share."""

    options: Callable[[], Options]
    secrets: Secrets
    keys: Keys
    records: Records
    habits: Habits


class RemoteModel:
    def __init__(self, provider: Provider, model: str, services: Services) -> None:
        self.provider, self.model, self._services = provider, model, services
        self._connection = Connection()
        self._spent: set[str] = set()
        self._priced = not provider.priced_as

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.model}"

    @property
    def capabilities(self) -> Capabilities:
        options = self._services.options()
        habit = self._services.habits.of(self.name, options.base_url)
        return capabilities(self.model, self._facts() | habit, options)

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        attempt, recovered = 0, set[Cause]()
        while True:
            try:
                return self._attempt(request, emit)
            except Failure as raised:
                failure = raised
            options = self._services.options()
            if failure.cause in ABOUT_THE_BODY and tuning.named_in(failure.body, options):
                raise self.error(Failure(Cause.SETTING, failure.detail, body=failure.body))
            if failure.cause not in recovered and self._recover(failure.cause, request):
                recovered.add(failure.cause)
                wait = 0.0
            else:
                backoff = FIRST_WAIT * 2**attempt * random.uniform(0.75, 1)
                wait = backoff if failure.wait is None else failure.wait
                if attempt - len(recovered) >= failure.retries or wait > LONGEST_WAIT:
                    raise self.error(failure)
            attempt += 1
            emit(
                Retrying(
                    self._services.secrets.redact(failure.headline(self._names())), wait, attempt
                )
            )
            time.sleep(wait)

    def demote(self, lacks: Facts) -> None:
        record = self._record()
        record.shown |= lacks
        record.save()

    def close(self) -> None:
        self._connection.close()

    def base_url(self) -> str:
        return address.base_url(self.provider, self._services.options().base_url)

    def fetch(self, path: str, body: Json | None = None, seconds: float = METADATA_SECONDS) -> Any:
        """One small JSON exchange. Raises Failure."""
        url, content = address.joined(self.base_url(), path), _encoded(body) if body else None
        with self._connection.exchange(url, self._headers(), content, seconds) as exchange:
            head, text = exchange.head(), exchange.text(LARGEST_METADATA)
        if head.status == 200:
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(text)
        raise refusal(head.status, text[:LARGEST_ERROR], head.headers)

    def error(self, failure: Failure) -> ModelError:
        options = self._services.options()
        suspects = tuning.named_in(failure.body, options) or tuning.in_force(options)
        remedy = tuning.remedy(suspects, options) if suspects else "Try again, or change /model."
        return failure.error(self._names() | {"settings": remedy}, self._services.secrets)

    @cached_property
    def wire(self) -> type[Wire]:
        wire: type[Wire] = importlib.import_module(f"{__package__}.{self.provider.protocol}").WIRE
        return wire

    def _attempt(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        facts, options = self._facts(), self._services.options()
        can = capabilities(self.model, facts, options)
        known = facts | Facts(window=can.context_window)
        wire = self.wire(
            Target(self.provider, self.model, known, options.effort, options.temperature)
        )
        reader = Reader(self.name, bool(request.tools), can.vision, wire.id_form, self._spent)
        limit = request.max_output_tokens
        if limit and can.reasoning:
            limit += ROOM_TO_THINK
        if limit and facts.max_output:
            limit = min(limit, facts.max_output)
        messages = prepared(request.messages, reader)
        request = replace(request, messages=messages, max_output_tokens=options.max_tokens or limit)
        body = _encoded(tuning.merged(wire.body(request), options.extra_body or {}))
        url = address.joined(self.base_url(), wire.path)

        with self._connection.exchange(url, self._headers(), body) as exchange:
            head = exchange.head(on_sent=lambda: self._while_waiting(emit))
            kind = head.headers.get("content-type", "")
            if head.status != 200 or "html" in kind or (wire.is_sse and "json" in kind):
                raise refusal(head.status, exchange.text(LARGEST_ERROR), head.headers)
            reply = wire.read(exchange.chunks(), emit)
            if not wire.draft.overrun:
                exchange.drain()
        return replace(reply, usage=replace(reply.usage, cost=self._cost(reply.usage, facts)))

    def _while_waiting(self, emit: Callable[[ModelEvent], None]) -> None:
        emit(RoundBegan())
        self.load_prices()

    def load_prices(self) -> None:
        if not self._priced:
            record = self._record()
            record.listed = prices.listed(self.provider.priced_as, self.model)
            record.save()
            self._priced = True

    def _recover(self, cause: Cause, request: Request) -> bool:
        """Change what caused the failure, if that is in our hands."""
        if cause in (Cause.KEY, Cause.FORBIDDEN) and self._services.options().api_key_command:
            self._services.keys.expire()
            return True
        if cause is Cause.NO_THINKING:
            self.demote(Facts(shows_thinking=False))
            return True
        if cause is Cause.STALE_ECHO:
            replies = (m for m in request.messages if isinstance(m, AssistantMessage))
            echoes = (reply.opaque.payload for reply in replies if reply.opaque)
            tokens = {echo.token for echo in echoes if isinstance(echo, Echo)} - self._spent
            self._spent |= tokens
            return bool(tokens)
        return False

    def _cost(self, usage: Usage, facts: Facts) -> float | None:
        if usage.cost is not None:
            return usage.cost
        if facts.free:
            return 0.0
        if self.provider.priced_as:
            return prices.cost(self.provider.priced_as, self.model, usage)
        if facts.input_price is None or facts.output_price is None:
            return None
        spent = usage.input_tokens * facts.input_price + usage.output_tokens * facts.output_price
        return spent / 1e6

    def _record(self) -> Record:
        return self._services.records.of(self.name, self.base_url())

    def _facts(self) -> Facts:
        facts = self.provider.assumed | self.wire.assume(self.model)
        try:
            record = self._record()
        except ModelError:  # no address: the request will say so
            return facts
        if time.time() >= record.ask_after:
            self._describe(record)
        return facts | record.facts

    def _describe(self, record: Record) -> None:
        """On the connection that the request will use, so that its handshake is not wasted."""
        began = time.monotonic()

        def fetch(path: str, body: Json | None) -> Any:
            return self.fetch(path, body, METADATA_SECONDS - (time.monotonic() - began))

        try:
            record.described = self.wire.describe(self.provider, self.model, fetch)
        except ModelError:  # no key yet, and only a command makes looking again costly
            record.ask_after = time.time() + SOON * bool(self._services.options().api_key_command)
        except (Failure, *MALFORMED) as error:
            quick = time.monotonic() - began < METADATA_SECONDS
            mendable = record.is_local or getattr(error, "cause", None) is Cause.KEY
            record.ask_after = time.time() + (SOON if quick and mendable else LATER)
        else:
            record.ask_after = time.time() + (LOCAL_LASTS if record.is_local else LASTS)
            record.save()

    def key(self) -> str:
        options = self._services.options()
        names = {name.lower() for name in options.extra_headers or ()}
        provider = self.provider
        if names & {"authorization", provider.key_header or self.wire.key_header}:
            provider = replace(provider, needs_key=False)  # the gateway's header stands in
        return self._services.keys.get(provider, options.api_key_command)

    def _extra_headers(self) -> Mapping[str, str]:
        extra = self._services.options().extra_headers or {}
        return {name.lower().strip(): str(value).strip() for name, value in extra.items()}

    def _headers(self) -> dict[str, str]:
        headers = {"content-type": "application/json", **self.wire.headers}
        for name, value in (extra := self._extra_headers()).items():
            if is_secret_name(name) or name.endswith(("key", "authorization", "cookie")):
                self._services.secrets.add([value, *value.split()[-1:]])
        if key := self.key():
            name = self.provider.key_header or self.wire.key_header
            headers[name] = f"Bearer {key}" if name == "authorization" else key
        return {**headers, **extra}

    def _names(self) -> dict[str, str]:
        """The words that a failure's line is filled with."""
        options, provider = self._services.options(), self.provider
        key = " or ".join(provider.key_variables)
        with contextlib.suppress(ModelError):
            key = self._services.keys.find(provider)[1] or key
        reach = "Check the network, the proxy variables and base_url."
        find = f"Check its name{' and base_url' if options.base_url else ''}, or change /model."
        if provider.name == "ollama":
            reach = "Start it with `ollama serve`, or set OLLAMA_HOST."
            find = f"Get it with `ollama pull {self.model}`."
        return {
            "label": provider.label, "model": self.model, "host": address.host_of(self.base_url()),
            "key": "api_key_command" if options.api_key_command else f"the key in {key}",
            "reach": reach, "find": find,
        }  # fmt: skip


def _encoded(body: Json) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=dict)
    return text.encode(errors="replace")
