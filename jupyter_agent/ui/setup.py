"""The set-up card: the user chooses where their data goes before any of it is sent."""

from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.secrets import is_secret_value

if TYPE_CHECKING:
    from jupyter_agent.session import Session

NO_MODEL = (
    "No model is chosen. Set JUPYTER_AGENT_MODEL=provider:name, such as "
    "anthropic:claude-sonnet-5-5 or ollama:qwen3, or run `%agent /model` in JupyterLab."
)


def choose_model(session: "Session") -> None:
    if not session.cards.present:
        raise AgentError(NO_MODEL)
    offers = session.models.offers()
    card = Card(
        "Choose a model. It will see your prompts, and samples of your data.",
        (
            *(Choice(str(n), offer.label, (str(n),)) for n, offer in enumerate(offers, 1)),
            Choice("typed", "Use what I typed"),
        ),
        notes=(
            *(f"{o.label}: {o.note}" for o in offers if o.note and not o.needs_key),
            "The others ask for a key, which is kept in a file of your own, never in the notebook.",
        ),
        text_hint="Or provider:name, or a GGUF path (never a key)",
        text_choice="typed",
    )
    answer = session.cards.ask(card)
    if answer is None or not (answer.text or answer.choice.isdigit()):
        raise AgentError("No model was chosen. Run the cell again, or use /model provider:name.")
    name = offers[int(answer.choice) - 1].model if answer.choice.isdigit() else answer.text
    if not name.lower().endswith(".gguf") and (":" not in name or is_secret_value(name)):
        # It is not repeated, since it may be a key and outputs are saved.
        raise AgentError("That is not provider:name. To enter a key, click its provider first.")
    if name.lower().endswith(".gguf") and not name.startswith("local:"):
        name = f"local:{name}"
    provider = session.models.get(name).name.partition(":")[0]
    if any(offer.provider == provider and offer.needs_key for offer in offers):
        # A password prompt, because whatever a widget holds can be saved with the notebook.
        if not (key := session.front_end.read_line(f"{provider} API key: ", secret=True).strip()):
            raise AgentError("No key was entered. Run the cell again to choose a model.")
        session.models.save_key(provider, key)
    session.settings.set("model", name, save=True)
    session.emit(Notice(f"Using {name} from now on. /model changes it."))
