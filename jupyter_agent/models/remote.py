"""A model behind HTTP: its address, key, record, retries and cost."""

import contextlib
import importlib
import json
import random
import re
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
from jupyter_agent.models import address, prices, toolspecs, tuning
from jupyter_agent.models.access import access_to
from jupyter_agent.models.connection import Connection
from jupyter_agent.models.facts import Facts, by_family, capabilities, merged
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
SHORTEST_REPLY = 1024  # tokens; with credit for fewer, the request fails
CHANGE_MODEL = "choose another model with /model"
# Optional fields of a request that a model may refuse, and what each refusal tells about it.
LACKS = {
    Cause.NO_THINKING: Facts(shows_thinking=False),
    Cause.NO_REASONING: Facts(reasoning=False, shows_thinking=False),
    Cause.NO_STREAM_OPTIONS: Facts(counts_stream=False),
}
ABOUT_THE_BODY = (Cause.REFUSED, *LACKS)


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
        self._access = access_to(provider, model, services.secrets)
        self._spent: set[str] = set()
        self._affordable = 0  # tokens a reply, when credit is low
        self._priced, self._window_in_use = not provider.priced_as, Facts()

    @property
    def name(self) -> str:
        return f"{self.provider.name}:{self.model}"

    @property
    def capabilities(self) -> Capabilities:
        options = self._services.options()
        habit = self._services.habits.of(self.name, options.base_url)
        return capabilities(self.model, self._facts() | habit, options)

    def reply(self, request: Request, emit: Callable[[ModelEvent], None]) -> Reply:
        attempt, recovered, self._affordable = 0, set[Cause](), 0
        while True:
            try:
                return self._attempt(request, emit)
            except Failure as raised:
                failure = raised
            if self._refuses_setting(failure):
                raise self._setting_error(failure)
            if failure.cause not in recovered and self._recover(failure, request):
                recovered.add(failure.cause)
                wait = 0.0
            else:
                backoff = FIRST_WAIT * 2**attempt * random.uniform(0.75, 1)
                wait = backoff if failure.wait is None else failure.wait
                if attempt - len(recovered) >= failure.retries or wait > LONGEST_WAIT:
                    # Some servers answer 500 to a value that they cannot use.
                    blames = failure.cause is Cause.BUSY and self._says_setting(failure)
                    raise self._setting_error(failure) if blames else self.error(failure)
            attempt += 1
            emit(
                Retrying(
                    self._services.secrets.redact(failure.headline(self._names())), wait, attempt
                )
            )
            time.sleep(wait)

    def _refuses_setting(self, failure: Failure) -> bool:
        options = self._services.options()
        if failure.cause is Cause.OVERFLOW:  # no shorter request would leave room for the reply
            return (options.max_tokens or 0) >= self.capabilities.context_window
        if failure.cause is Cause.UNKNOWN_MODEL:  # such as "invalid model parameter: temperature"
            return self._says_setting(failure)
        return failure.cause in ABOUT_THE_BODY and bool(tuning.named_in(failure.body, options))

    def _says_setting(self, failure: Failure) -> bool:
        words = re.sub(rf"(?<![\w-]){re.escape(self.model)}(?![\w-])", "", failure.detail)
        return bool(tuning.named_in(words, self._services.options()))

    def _setting_error(self, failure: Failure) -> ModelError:
        named = "max_tokens" if failure.cause is Cause.OVERFLOW else failure.body
        return self.error(Failure(Cause.SETTING, failure.detail, body=named))

    def demote(self, lacks: Facts) -> None:
        record = self._record()
        record.shown |= lacks
        record.save()

    def close(self) -> None:
        self._connection.close()

    def hang_up(self) -> None:
        """From another thread: make the request that is under way fail at once."""
        self._connection.hang_up()

    def base_url(self) -> str:
        return self._access.base_url(self._services.options().base_url)

    def fetch(self, path: str, body: Json | None = None, seconds: float = METADATA_SECONDS) -> Any:
        """One small JSON exchange. Raises Failure."""
        url, content = address.joined(self.base_url(), path), _encoded(body) if body else None
        text = self._exchange(url, content, seconds)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise refusal(200, text[:LARGEST_ERROR], {}) from None

    def probe(self, seconds: float) -> None:
        """Send a request with no messages, which costs nothing. Its Failure tells what works."""
        path = self.wire(Target(self.provider, self.model, Facts())).path
        named = {} if self.provider.protocol in ("gemini", "converse") else {"model": self.model}
        url, body = self._access.routed(self.base_url(), path, named)
        self._exchange(url, _encoded(body), seconds)

    def _exchange(self, url: str, body: bytes | None, seconds: float) -> str:
        with self._connection.exchange(url, self._headers(url, body), body, seconds) as exchange:
            head, text = exchange.head(), exchange.text(LARGEST_METADATA)
        if head.status != 200 or text.lstrip().startswith("<"):
            raise refusal(head.status, text[:LARGEST_ERROR], head.headers)
        return text

    def error(self, failure: Failure) -> ModelError:
        options = self._services.options()
        suspects = tuning.named_in(failure.body, options) or tuning.in_force(options)
        remedy = tuning.remedy(suspects, options) if suspects else f"Try again, or {CHANGE_MODEL}."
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
        request = replace(
            request,
            messages=prepared(request.messages, reader),
            tools=tuple(map(toolspecs.offered, request.tools)),
            max_output_tokens=options.max_tokens or self._limit(request, can, facts),
        )
        url, fields = self._access.routed(self.base_url(), wire.path, wire.body(request))
        body = _encoded(tuning.merged(fields, options.extra_body or {}))

        with self._connection.exchange(url, self._headers(url, body), body) as exchange:
            head = exchange.head(on_sent=lambda: self._while_waiting(emit))
            if head.status != 200 or "html" in head.headers.get("content-type", ""):
                raise refusal(head.status, exchange.text(LARGEST_ERROR), head.headers)
            reply = wire.read(exchange.chunks(), emit)
            if not wire.draft.overrun:
                exchange.drain()
        calls = tuple(toolspecs.mended(call, request.tools) for call in reply.message.calls)
        usage = replace(reply.usage, cost=self._cost(reply.usage, facts))
        return replace(reply, message=replace(reply.message, calls=calls), usage=usage)

    def _limit(self, request: Request, can: Capabilities, facts: Facts) -> int | None:
        if limit := request.max_output_tokens:
            limit += ROOM_TO_THINK * can.reasoning
        else:
            limit = min(self.provider.usual_output, can.context_window // 4) or self._affordable
        return min(filter(None, (limit, facts.max_output, self._affordable))) if limit else None

    def _while_waiting(self, emit: Callable[[ModelEvent], None]) -> None:
        emit(RoundBegan())
        if not self._priced:
            # A new context window would change the prompt's start, and lose this round's reasoning.
            self._window_in_use = Facts(window=self._facts().window or Capabilities.context_window)
            self._list_prices()

    def load_prices(self) -> None:
        """Call it between turns, since the price table may change the context window."""
        self._window_in_use = Facts()
        if not self._priced:
            self._list_prices()

    def _list_prices(self) -> None:
        record = self._record()
        record.listed = prices.listed(self.provider.priced_as, self.model)
        record.save()
        self._priced = True

    def _recover(self, failure: Failure, request: Request) -> bool:
        """Change the request so that it may succeed, where that is possible."""
        cause, options = failure.cause, self._services.options()
        if cause in (Cause.KEY, Cause.FORBIDDEN) and (options.api_key_command or self.signs_in()):
            self._services.keys.expire()
            self._access.expire()
            return True
        if cause in LACKS:
            self.demote(LACKS[cause])
            return True
        if cause is Cause.LOW_CREDIT and not options.max_tokens:
            self._affordable = failure.affordable
            return self._affordable >= SHORTEST_REPLY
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

    @cached_property
    def _assumed(self) -> Facts:
        return self.provider.assumed | by_family(self.model) | self.wire.assume(self.model)

    def _facts(self) -> Facts:
        try:
            record = self._record()
        except ModelError:  # no address: the request will say so
            return self._assumed
        if time.time() >= record.ask_after:
            self._describe(record)
        return merged(
            self._assumed, record.listed, self._window_in_use, record.described, record.shown
        )

    def _describe(self, record: Record) -> None:
        """Ask the provider about the model, on the connection that the request will reuse."""
        began = time.monotonic()

        def fetch(path: str, body: Json | None) -> Any:
            return self.fetch(path, body, METADATA_SECONDS - (time.monotonic() - began))

        try:
            if not self.provider.cloud:  # a cloud describes models only to its administrators
                record.described = self.wire.describe(self.provider, self.model, fetch)
        except ModelError:  # no key yet; looking again is cheap unless it runs api_key_command
            record.ask_after = time.time() + SOON * bool(self._services.options().api_key_command)
        except (Failure, *MALFORMED) as error:
            quick = time.monotonic() - began < METADATA_SECONDS
            mendable = record.is_local or getattr(error, "cause", None) is Cause.KEY
            record.ask_after = time.time() + (SOON if quick and mendable else LATER)
        else:
            record.ask_after = time.time() + (LOCAL_LASTS if record.is_local else LASTS)
            record.save()

    def key(self) -> str:
        provider = replace(self.provider, needs_key=False) if self._has_header() else self.provider
        return self._services.keys.get(provider, self._services.options().api_key_command)

    def signs_in(self) -> bool:
        """Whether a cloud's own sign-in is used in place of a key."""
        if not self.provider.cloud or self._services.options().api_key_command:
            return False
        return not (self._has_header() or self.key())

    def _has_header(self) -> bool:
        """Whether extra_headers has a header that replaces the key, as some gateways need."""
        own = self.provider.key_header or self.wire.key_header
        return bool(self._extra_headers().keys() & {"authorization", own})

    def _extra_headers(self) -> Mapping[str, str]:
        extra = self._services.options().extra_headers or {}
        return {name.lower().strip(): str(value).strip() for name, value in extra.items()}

    def _headers(self, url: str, body: bytes | None) -> dict[str, str]:
        headers = {"content-type": "application/json", **self.wire.headers}
        for name, value in (extra := self._extra_headers()).items():
            if is_secret_name(name) or name.endswith(("key", "authorization", "cookie")):
                self._services.secrets.add([value, *value.split()[-1:]])
        if key := self.key():
            headers |= self._access.key_headers(key, self.wire.key_header)
        headers |= extra
        if self.signs_in():
            headers |= self._access.signed(url, headers, body)
        return headers

    def _credential(self) -> tuple[str, str]:
        """The kind of credential in use, and where the user can find it."""
        kind, source = "API key", " or ".join(self.provider.key_variables)
        with contextlib.suppress(ModelError):
            if self.signs_in():
                return "sign-in", "the account that you signed in with"
            if key := self.key():
                kind = self._access.kind_of(key)
            elif self._has_header():
                return "credentials", "the header in extra_headers"
            source = self._services.keys.find(self.provider)[1] or source
        if self._services.options().api_key_command:
            return kind, "api_key_command"
        return kind, f"the {kind.split()[-1]} in {source}"

    def _names(self) -> dict[str, str]:
        """The values for the placeholders in `failures.WORDS`."""
        options, provider = self._services.options(), self.provider
        credential, key = self._credential()
        reach = "Check the network, the proxy variables and base_url."
        find = f"Check its name{' and base_url' if options.base_url else ''}, or {CHANGE_MODEL}."
        if provider.name == "ollama":
            reach = "Start it with `ollama serve`, or set OLLAMA_HOST."
            find = f"Get it with `ollama pull {self.model}`."
        return {
            "label": provider.label, "model": self.model, "host": address.host_of(self.base_url()),
            "key": key, "credential": credential, "reach": reach, "find": find,
            "shorten": f"Lower the setting max_tokens={options.max_tokens}, shorten"
            if options.max_tokens else "Shorten",
        }  # fmt: skip


def _encoded(body: Json) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=dict)
    return text.encode(errors="replace")
