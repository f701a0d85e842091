"""Which models could be used here, and what stands in the way of one."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.model import ModelError
from jupyter_agent.models import weights
from jupyter_agent.models.address import host_of
from jupyter_agent.models.embedded import EmbeddedModel
from jupyter_agent.models.failures import Cause, Failure
from jupyter_agent.models.providers import PROVIDERS, Offer, Provider
from jupyter_agent.models.remote import RemoteModel, Services
from jupyter_agent.models.wire import MALFORMED

PROBE_SECONDS, CHECK_SECONDS = 0.5, 10
MOST_FROM_OLLAMA = 12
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
    note = f"key in {source}" if source in provider.key_variables else "saved key" if source else ""
    return Offer(provider.name, provider.label, name, bool(source), not source, note)


def _from_ollama(services: Services) -> list[Offer]:
    # The address, headers and key in force may be another provider's.
    options = replace(services.options(), base_url="", extra_headers=None, api_key_command="")
    server = RemoteModel(PROVIDERS["ollama"], "", replace(services, options=lambda: options))
    try:
        names = [m["name"] for m in server.fetch("/api/tags", seconds=PROBE_SECONDS)["models"]]
        return [
            Offer("ollama", f"Ollama: {name}", f"ollama:{name}", True, False, "running")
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
    note = "downloaded" if ready else f"no key; downloads {weights.size_text(chosen.size)} once"
    if not weights.is_installed():
        note += f". {weights.INSTALL}"
    return Offer("local", f"On this machine: {name}", f"local:{name}", ready, False, note)


def check(get: Callable[[], RemoteModel], services: Services) -> list[Finding]:
    findings: list[Finding] = []
    try:
        model = get()
        checks = (
            _check_embedded(model) if isinstance(model, EmbeddedModel) else _check(model, services)
        )
        findings.extend(checks)  # those before an error are kept
    except AgentError as error:
        findings.append((False, str(error)))
    return findings


def _check_embedded(model: EmbeddedModel) -> Iterator[Finding]:
    if not weights.is_installed():
        raise ModelError(f"The embedded model is not installed. {weights.INSTALL}")
    yield True, "The embedded runtime is installed."
    if path := weights.on_disk(model.weights):
        yield True, f"The weights are in {path}."
    else:
        size = f" ({weights.size_text(model.weights.size)})" if model.weights.size else ""
        yield True, f"The weights{size} will be downloaded on first use."


def _check(model: RemoteModel, services: Services) -> Iterator[Finding]:
    host, command = host_of(model.base_url()), services.options().api_key_command
    if model.key():
        source = "api_key_command" if command else services.keys.find(model.provider)[1]
        yield True, f"The key comes from {source}."
    is_ollama = model.provider.protocol == "ollama"
    try:  # neither request costs anything
        if is_ollama:
            model.fetch("/api/show", {"model": model.model}, CHECK_SECONDS)
        else:
            model.fetch("/models", seconds=CHECK_SECONDS)
    except Failure as failure:
        if is_ollama or failure.cause is not Cause.UNKNOWN_MODEL:
            raise model.error(failure) from None
        yield True, f"{host} answers, but lists no models. If requests fail, check base_url."
    else:
        yield True, f"{host} answers."
