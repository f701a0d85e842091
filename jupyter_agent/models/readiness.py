"""Which models could be used here, and what stands in the way of one."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.model import Model, ModelError
from jupyter_agent.core.text import one_line
from jupyter_agent.models import weights
from jupyter_agent.models.address import host_of, is_loopback
from jupyter_agent.models.connection import CA_FILES
from jupyter_agent.models.embedded import EmbeddedModel
from jupyter_agent.models.failures import Cause, Failure
from jupyter_agent.models.providers import PROVIDERS, Offer, Provider
from jupyter_agent.models.remote import RemoteModel, Services
from jupyter_agent.models.wire import MALFORMED

PROBE_SECONDS, CHECK_SECONDS = 0.5, 10
MOST_FROM_OLLAMA = 12
PROXIES = ("https_proxy", "http_proxy", "all_proxy")
CONCLUSIVE = (Cause.KEY, Cause.UNREACHABLE, Cause.CERTIFICATE, Cause.MISCONFIGURED, Cause.QUOTA)
Finding = tuple[bool, str]


def offers(services: Services) -> list[Offer]:
    hosted = [_hosted(p, services) for p in PROVIDERS.values() if p.needs_key and p.suggested]
    everything = [*hosted, *_from_ollama(services), _embedded()]
    return sorted(everything, key=lambda offer: (not offer.ready, offer.needs_key))


def _hosted(provider: Provider, services: Services) -> Offer:
    source = ""
    with contextlib.suppress(ModelError):
        source = services.keys.find(provider)[1]
    name = f"{provider.name}:{provider.suggested}"
    kept = f"the key in {source}" if source in provider.key_variables else "your saved key"
    note = f"{provider.label} would run {provider.suggested}, with {kept}." if source else ""
    return Offer(provider.name, provider.label, name, bool(source), not source, note)


def _from_ollama(services: Services) -> list[Offer]:
    # The address, headers and key in force may be another provider's.
    options = replace(services.options(), base_url="", extra_headers=None, api_key_command="")
    server = RemoteModel(PROVIDERS["ollama"], "", replace(services, options=lambda: options))
    try:
        names = [m["name"] for m in server.fetch("/api/tags", seconds=PROBE_SECONDS)["models"]]
        return [
            Offer("ollama", f"Ollama: {name}", f"ollama:{name}", True, False)
            for name in names
            if "embed" not in name.lower()
        ][:MOST_FROM_OLLAMA]
    except (Failure, ModelError, *MALFORMED):
        return []
    finally:
        server.close()


def _embedded() -> Offer:
    name = PROVIDERS["local"].suggested
    chosen = weights.CATALOGUE[name]
    ready = weights.is_installed() and weights.on_disk(chosen) is not None
    download = "" if ready else f", after a download of {weights.size_text(chosen.size)}"
    note = f"{name} runs on this machine with no key{download}."
    if not weights.is_installed():
        note += f" {weights.INSTALL}"
    return Offer("local", f"On this machine: {name}", f"local:{name}", ready, False, note)


def check(get: Callable[[], RemoteModel], services: Services) -> list[Finding]:
    findings: list[Finding] = []
    try:
        model = get()
        checks = (
            _check_embedded(model) if isinstance(model, EmbeddedModel) else _check(model, services)
        )
        findings.extend(checks)  # findings made before an error are kept
    except AgentError as error:
        findings.append((False, str(error)))
    return findings


def _check_embedded(model: EmbeddedModel) -> Iterator[Finding]:
    try_out(model)
    yield True, "The embedded runtime is installed."
    if path := weights.on_disk(model.weights):
        yield True, f"The weights are in {path}."
    else:
        size = f" ({weights.size_text(model.weights.size)})" if model.weights.size else ""
        yield True, f"The weights{size} will be downloaded on first use."


def _check(model: RemoteModel, services: Services) -> Iterator[Finding]:
    url, command = model.base_url(), services.options().api_key_command
    if model.key():
        source = "api_key_command" if command else services.keys.find(model.provider)[1]
        yield True, f"The key comes from {source}."
    elif model.signs_in():
        yield True, f"There is no key, so your sign-in to {model.provider.label} is used."
    if url.startswith("https:"):
        for name in CA_FILES:
            if (path := os.environ.get(name)) and not Path(path).is_file():
                raise ModelError(
                    f"{name} names {path}, which is not a file. Correct it or unset it."
                )
    proxies = [name for name, value in os.environ.items() if value and name.lower() in PROXIES]
    if proxies and not is_loopback(url):
        yield True, f"Requests go through the proxy in {', '.join(proxies)}."
    doubt = try_out(model)
    yield not doubt, doubt or f"{host_of(url)} answers for {model.name}."


def try_out(model: Model) -> str:
    """Raises if the model cannot work, and otherwise returns a warning or "". It is free."""
    if not isinstance(model, RemoteModel) or isinstance(model, EmbeddedModel):
        if not weights.is_installed():
            raise ModelError(weights.NOT_INSTALLED)
        return ""
    is_ollama = model.provider.protocol == "ollama"
    try:
        if is_ollama:
            model.fetch("/api/show", {"model": model.model}, CHECK_SECONDS)
            return ""
        if model.provider.cloud:
            return _probe(model)
        if model.provider.key_check:
            _check_key(model)
        return _doubt_about_name(model, model.fetch("/models", seconds=CHECK_SECONDS))
    except Failure as failure:
        if is_ollama or failure.cause in CONCLUSIVE:
            raise model.error(failure) from None
        # Many gateways list nothing, and a key may be allowed to ask but not to list.
        return "" if failure.cause is Cause.UNKNOWN_MODEL else str(model.error(failure))


def _probe(model: RemoteModel) -> str:
    """A request that is refused only for having no messages has passed every other check."""
    try:
        model.probe(CHECK_SECONDS)
    except Failure as failure:
        if failure.cause in CONCLUSIVE:
            raise
        return "" if failure.cause is Cause.REFUSED else str(model.error(failure))
    return ""


def _check_key(model: RemoteModel) -> None:
    try:
        model.fetch(model.provider.key_check, seconds=CHECK_SECONDS)
    except Failure as failure:
        if failure.cause in CONCLUSIVE:  # a gateway may have no such path
            raise


def names_at(model: Model) -> list[str]:
    """The names that this model's server lists, without those of embedding models."""
    if not isinstance(model, RemoteModel):
        return []
    try:
        entries = model.fetch("/models", seconds=CHECK_SECONDS)["data"]
        return [entry["id"] for entry in entries if "embed" not in entry["id"].lower()]
    except Failure as failure:
        if failure.cause in CONCLUSIVE:
            raise model.error(failure) from None
        return []
    except MALFORMED:
        return []


def _doubt_about_name(model: RemoteModel, listing: Any) -> str:
    try:
        entries = listing.get("data") or listing["models"]
        names = [(entry.get("id") or entry["name"]).removeprefix("models/") for entry in entries]
    except MALFORMED:
        return ""
    name = model.model.removeprefix("models/")
    # llama-server answers to any name, and a variant follows a colon.
    any_name = len(names) == 1 and "meta" in entries[0]
    if any_name or not names or {name, name.partition(":")[0]} & {*names}:
        return ""
    with contextlib.suppress(Failure):  # a list has pages, and leaves out aliases
        model.fetch(f"/models/{quote(name, safe='')}", seconds=CHECK_SECONDS)
        return ""
    nearest = one_line(", ".join(get_close_matches(name, names, 3, cutoff=0)))
    return f"{host_of(model.base_url())} does not list {name}. Its nearest names are: {nearest}."
