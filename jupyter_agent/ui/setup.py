"""Choosing a model: the user knows where their data and keys go before any of it is sent."""

import os
from collections.abc import Callable
from typing import TypeVar

from jupyter_agent.agents.outside import is_outside
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Emit, Notice
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.options import Options
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.models.access import access_to
from jupyter_agent.models.address import host_of, is_loopback
from jupyter_agent.models.failures import KeyProblem
from jupyter_agent.models.providers import PROVIDERS, Offer, may_be_key, split_name
from jupyter_agent.models.registry import Models
from jupyter_agent.settings import JupyterAgent
from jupyter_agent.ui.cards import Cards
from jupyter_agent.ui.front_end import FrontEnd
from jupyter_agent.ui.setup_cards import holds_secret, model_card, server_card, split_address

Found = TypeVar("Found")
NO_MODEL = (
    "No model is chosen. Set JUPYTER_AGENT_MODEL=provider:name, such as "
    "anthropic:claude-sonnet-5-5 or ollama:qwen3, or run `%agent /model` in JupyterLab."
)
# The settings that describe a gateway, each with the value that switches it off.
GATEWAY = {"base_url": '""', "extra_headers": "{}", "api_key_command": '""'}


@frozen
class Setup:
    """What choosing a model needs."""

    models: Models
    settings: JupyterAgent
    options: Callable[[], Options]
    secrets: Secrets
    cards: Cards
    front_end: FrontEnd
    emit: Emit


def choose_model(setup: Setup) -> None:
    """The choice is saved only once its provider has accepted the key and knows the name.

    After a slip the card comes back, and says what went wrong.
    """
    if not setup.cards.present:
        raise AgentError(NO_MODEL)
    offers, settings, problem, typed = setup.models.offers(), setup.settings, "", ""
    address = settings.base_url
    while answer := setup.cards.ask(model_card(offers, setup.options(), problem, typed)):
        clicked = offers[int(answer.choice) - 1] if answer.choice.isdigit() else None
        # Mistyped text stays in the box for editing, and is ignored if another choice is clicked.
        text = "" if clicked and answer.text == typed else answer.text
        typed, settings_kept = "" if clicked or holds_secret(text) else text, False
        try:
            _take(setup, _model_named(setup, text, clicked))
            settings_kept = True
            return
        except AgentError as error:
            problem = str(error)
        finally:
            if not settings_kept:
                settings.set("base_url", address)
    raise AgentError(NO_MODEL)


def _take(setup: Setup, name: str) -> None:
    name = setup.models.get(name).name
    check_gateway(setup, name)
    doubt = _try_with_key(setup, name)
    setup.settings.set("model", name, save=not doubt)
    if doubt:
        remedy = f"So {name} is used in this kernel only. To save a model: `/model NAME --save`."
        setup.emit(Notice(f"{doubt} {remedy}", warning=True))
    else:
        setup.emit(Notice(f"Using {name} from now on. /model changes it.{keep_address(setup)}"))


def keep_address(setup: Setup) -> str:
    """A model is saved with the address at which it was chosen. Returns a remark, if any."""
    url, provider = setup.options().base_url, setup.options().model.partition(":")[0]
    if not url or setup.settings.source("base_url") != "this kernel":
        return ""
    if provider not in PROVIDERS or provider == "local":
        return ""
    setup.settings.set("base_url", url, save=True)
    return f" Its address, at {host_of(url)}, is saved too, as base_url."


def _model_named(setup: Setup, typed: str, clicked: Offer | None) -> str:
    """An address also becomes base_url, in this kernel."""
    from jupyter_agent.models.readiness import names_at

    address, name = split_address(typed)
    if not address or clicked:  # an address left in the box must not get a provider's key
        return _name_from("" if address else typed, clicked)
    if holds_secret(typed):
        raise AgentError("Leave the key out of the address. You are asked for it if it is needed.")
    setup.settings.set("base_url", address)
    if name.partition(":")[0] in PROVIDERS:
        return name
    if name:
        return f"compatible:{name}"
    check_gateway(setup, unnamed := "compatible:any")
    names = _with_key(setup, unnamed, lambda: names_at(setup.models.get(unnamed)))
    if len(names) > 1:
        answer = setup.cards.ask(server_card(host_of(address), names))
        names = [answer.text or names[int(answer.choice) - 1]] if answer else []
    if not names:
        raise AgentError(f"{host_of(address)} lists no model. Type a name after the address.")
    return f"compatible:{names[0]}"


def _name_from(typed: str, clicked: Offer | None) -> str:
    if typed.lower().endswith(".gguf"):
        return f"local:{typed.removeprefix('local:')}"
    typed = "" if may_be_key(typed) else typed  # never repeated, since outputs are saved
    if clicked and not is_outside(typed) and typed.partition(":")[0].lower() not in PROVIDERS:
        return f"{clicked.provider}:{typed}" if typed else clicked.model
    if ":" not in typed or typed.partition(":")[0].lower() in ("http", "https", "localhost"):
        raise AgentError(
            "Type an address, such as localhost:8000, or provider:name, such as ollama:qwen3. "
            "To enter a key, choose its provider first."
        )
    return typed


def _try_with_key(setup: Setup, name: str) -> str:
    """Raises if the model cannot work, and otherwise returns any doubt."""
    from jupyter_agent.models.readiness import try_out

    if is_outside(name):  # it has a login of its own
        if faults := [line for fine, line in setup.models.check(name) if not fine]:
            raise AgentError(faults[0])
        return ""
    return _with_key(setup, name, lambda: try_out(setup.models.get(name)))


def _with_key(setup: Setup, name: str, attempt: Callable[[], Found]) -> Found:
    """Asks for the key if there is none, or if the saved one is refused."""
    provider = split_name(name)[0]
    try:
        return attempt()
    except KeyProblem:
        if setup.options().api_key_command or any(map(os.environ.get, provider.key_variables)):
            raise  # either would win over a key that is typed
    # A password prompt, because whatever a widget holds can be saved with the notebook.
    if not (key := setup.front_end.read_line(f"{provider.name} API key: ", secret=True).strip()):
        raise AgentError("No key was entered.")
    setup.models.save_key(provider.name, key)
    try:
        return attempt()
    except KeyProblem:
        setup.models.save_key(provider.name, None)
        raise AgentError(
            f"{provider.label} did not accept the API key. Choose it again to enter another."
        ) from None


def check_gateway(setup: Setup, name: str) -> None:
    """Raises before a change of provider, made in passing, sends a key off this machine."""
    if warning := gateway_warning(setup, name):
        raise AgentError(f"Nothing was sent. {warning} To go ahead, use `/model {name}`.")


def gateway_warning(setup: Setup, name: str) -> str:
    """What the gateway settings do to a model of another provider than the chosen one.

    Where the address is on this machine no key is at stake, so it is only shown, not returned.
    """
    if is_outside(name):
        return ""
    options, provider = setup.options(), split_name(name)[0]
    chosen = options.model.partition(":")[0].strip().lower()
    given = [setting for setting in GATEWAY if getattr(options, setting)]
    if not given or not chosen or provider.name in (chosen, "local"):
        return ""
    if given == ["base_url"] and provider.name == "compatible":  # it has no address but that
        return ""
    url = access_to(provider, "", setup.secrets).base_url(options.base_url)
    undo = " and ".join(f"`/set {setting} {GATEWAY[setting]}`" for setting in given)
    warning = (
        f"{provider.name} shares {chosen}'s {' and '.join(given)}, and its requests, with any "
        f"key, go to {host_of(url)}. To avoid that, use {undo}."
    )
    if not is_loopback(url):
        return warning
    setup.emit(Notice(warning, warning=True))
    return ""
