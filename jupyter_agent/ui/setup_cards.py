"""The cards on which a model is chosen, and what may be typed on them."""

import re
from collections.abc import Sequence

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.options import Options
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.models.providers import Offer, may_be_key

FOUND, WITH_KEY = "Found on this machine", "With an API key"
DOWNLOAD, OWN = "With a download, and no key", "My own server, or another model"
DETOUR = "base_url is set, so requests and keys go there, and not to the provider."
MOST_LISTED = 12
# With no scheme only a port tells an address from provider:name, and ollama:7b has no port.
ADDRESS = lazy_regex(r"https?://\S+|(?:[\w.-]+|\[[\da-f:]+\]):\d{2,5}(?:/\S*)?", re.IGNORECASE)


def model_card(offers: Sequence[Offer], options: Options, problem: str, typed: str) -> Card:
    from jupyter_agent.models.installed_agents import how_to_install

    choices = [
        Choice(str(n), offer.label, (str(n),), group=_group(offer))
        for n, offer in enumerate(offers, 1)
    ]
    return Card(
        "Choose a model",
        (*choices, Choice("typed", "Use what I typed", group=OWN)),
        notes=(
            "It will see your prompts, and samples of your data.",
            *([DETOUR] if options.base_url else ()),
        ),
        fine_print=(
            "Where a key is needed, you are asked for it next. It never enters the notebook.",
            "The box takes an address, provider:name, or the path of a GGUF file, and never a key.",
            *(offer.note for offer in offers if offer.note),
            *how_to_install(),
        ),
        text_hint="localhost:8000, or provider:name",
        text_choice="typed",
        problem=problem,
        text=typed,
    )


def _group(offer: Offer) -> str:
    return FOUND if offer.ready else WITH_KEY if offer.needs_key else DOWNLOAD


def server_card(host: str, names: Sequence[str]) -> Card:
    choices = [Choice(str(n), name, (str(n),)) for n, name in enumerate(names[:MOST_LISTED], 1)]
    return Card(
        f"Which model at {host}?",
        (*choices, Choice("typed", "Use what I typed")),
        notes=(f"The server offers {len(names):,}.",) if len(names) > MOST_LISTED else (),
        text_hint="Or another name",
        text_choice="typed",
    )


def split_address(typed: str) -> tuple[str, str]:
    """The address that the text begins with, or nothing, and the model's name after it."""
    first, _, name = typed.strip().partition(" ")
    if not ADDRESS.fullmatch(first):
        return "", typed
    address = first if "://" in first else f"http://{first}"
    has_path = "/" in address.partition("://")[2].rstrip("/")
    return address if has_path else f"{address.rstrip('/')}/v1", name.strip()


def holds_secret(typed: str) -> bool:
    """Such text is never shown again, since outputs and widgets can be saved."""
    if not (address := split_address(typed)[0]):
        return may_be_key(typed)
    return may_be_key(typed.partition(" ")[2]) or bool(re.search(r"@|[?&]\S*(key|token)", address))
