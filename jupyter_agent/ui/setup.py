"""Choosing a model: the user knows where their data and keys go before any of it is sent."""

import os
from typing import TYPE_CHECKING

from jupyter_agent.agents.outside import is_outside
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.models.access import access_to
from jupyter_agent.models.address import host_of, is_loopback
from jupyter_agent.models.failures import KeyProblem
from jupyter_agent.models.providers import PROVIDERS, Offer, may_be_key, split_name

if TYPE_CHECKING:
    from jupyter_agent.session import Session

NO_MODEL = (
    "No model is chosen. Set JUPYTER_AGENT_MODEL=provider:name, such as "
    "anthropic:claude-sonnet-5-5 or ollama:qwen3, or run `%agent /model` in JupyterLab."
)
DETOUR = "base_url is set, so requests and keys go there, and not to the provider."
# The settings that describe a gateway, each with the value that switches it off.
GATEWAY = {"base_url": '""', "extra_headers": "{}", "api_key_command": '""'}


def choose_model(session: "Session") -> None:
    """The choice is saved only once its provider has accepted the key and knows the name."""
    if not session.cards.present:
        raise AgentError(NO_MODEL)
    name = session.models.get(_ask_for_model(session)).name
    check_gateway(session, name)
    doubt = _try_with_key(session, name)
    session.settings.set("model", name, save=not doubt)
    if doubt:
        remedy = f"So {name} holds in this kernel only: `/model NAME --save` changes or keeps it."
        session.emit(Notice(f"{doubt} {remedy}", warning=True))
    else:
        session.emit(Notice(f"Using {name} from now on. /model changes it.{keep_address(session)}"))


def keep_address(session: "Session") -> str:
    """A model is saved with the address at which it was chosen. Returns a remark, if any."""
    url, provider = session.options().base_url, session.options().model.partition(":")[0]
    if not url or session.settings.source("base_url") != "this kernel":
        return ""
    if provider not in PROVIDERS or provider == "local":
        return ""
    session.settings.set("base_url", url, save=True)
    return f" Its address, at {host_of(url)}, is saved too, as base_url."


def _ask_for_model(session: "Session") -> str:
    from jupyter_agent.models.installed_agents import how_to_install

    offers = session.models.offers()
    card = Card(
        "Choose a model. It will see your prompts, and samples of your data.",
        (
            *(Choice(str(n), offer.label, (str(n),)) for n, offer in enumerate(offers, 1)),
            Choice("typed", "Use what I typed"),
        ),
        notes=(
            *(offer.note for offer in offers if offer.note),
            *how_to_install(),
            *([DETOUR] if session.options().base_url else ()),
            "Where a key is needed, you are asked for it next. It never enters the notebook.",
        ),
        text_hint="Or provider:name, or a GGUF path (never a key)",
        text_choice="typed",
    )
    answer = session.cards.ask(card)
    if answer is None or not (answer.text or answer.choice.isdigit()):
        raise AgentError("No model was chosen. Run the cell again, or use /model provider:name.")
    return _name_from(
        answer.text, offers[int(answer.choice) - 1] if answer.choice.isdigit() else None
    )


def _name_from(typed: str, clicked: Offer | None) -> str:
    if typed.lower().endswith(".gguf"):
        return f"local:{typed.removeprefix('local:')}"
    typed = "" if may_be_key(typed) else typed  # never repeated, since outputs are saved
    if clicked and not is_outside(typed) and typed.partition(":")[0].lower() not in PROVIDERS:
        return f"{clicked.provider}:{typed}" if typed else clicked.model
    if ":" not in typed:
        raise AgentError("That is not provider:name. To enter a key, choose its provider first.")
    return typed


def _try_with_key(session: "Session", name: str) -> str:
    """Asks for the key if there is none, or if the saved one is refused."""
    from jupyter_agent.models.readiness import try_out

    if is_outside(name):  # it has a login of its own
        if faults := [line for fine, line in session.models.check(name) if not fine]:
            raise AgentError(faults[0])
        return ""
    model, provider = session.models.get(name), split_name(name)[0]
    try:
        return try_out(model)
    except KeyProblem:
        if session.options().api_key_command or any(map(os.environ.get, provider.key_variables)):
            raise  # either would win over a key that is typed
    # A password prompt, because whatever a widget holds can be saved with the notebook.
    if not (key := session.front_end.read_line(f"{provider.name} API key: ", secret=True).strip()):
        raise AgentError("No key was entered. Run the cell again to choose a model.")
    session.models.save_key(provider.name, key)
    try:
        return try_out(model)
    except KeyProblem:
        session.models.save_key(provider.name, None)
        again = "Run the cell again to enter another."
        raise AgentError(f"{provider.label} did not accept the API key. {again}") from None


def check_gateway(session: "Session", name: str) -> None:
    """Raises before a change of provider, made in passing, sends a key off this machine."""
    if warning := gateway_warning(session, name):
        raise AgentError(f"Nothing was sent. {warning} If it is, use `/model {name}`.")


def gateway_warning(session: "Session", name: str) -> str:
    """What the gateway settings do to a model of another provider than the chosen one.

    Where the address is on this machine no key is at stake, so it is only shown, not returned.
    """
    if is_outside(name):
        return ""
    options, provider = session.options(), split_name(name)[0]
    chosen = options.model.partition(":")[0].strip().lower()
    given = [setting for setting in GATEWAY if getattr(options, setting)]
    if not given or not chosen or provider.name in (chosen, "local"):
        return ""
    if given == ["base_url"] and provider.name == "compatible":  # it has no address but that
        return ""
    url = access_to(provider, "", session.secrets).base_url(options.base_url)
    undo = " and ".join(f"`/set {setting} {GATEWAY[setting]}`" for setting in given)
    warning = (
        f"{provider.name} shares {chosen}'s {' and '.join(given)}, and its requests, with any "
        f"key, go to {host_of(url)}. If that is not meant, use {undo}."
    )
    if not is_loopback(url):
        return warning
    session.emit(Notice(warning, warning=True))
    return ""
