"""Commands that show or change settings."""

import json
import re
from typing import TYPE_CHECKING

from jupyter_agent.core.events import Notice
from jupyter_agent.core.guards import ROUNDS
from jupyter_agent.settings import FIELDS, UNSET, expected, parse
from jupyter_agent.ui.commands.command import command, with_code
from jupyter_agent.ui.markup import literal
from jupyter_agent.ui.setup import choose_model, gateway_warning, keep_address

if TYPE_CHECKING:
    from jupyter_agent.session import Session

SAVE = re.compile(r"(?:^|\s)--save(?=\s|$)")
MEANINGS = {
    "normal": "Normal mode: the agent reads, and changes things with your approval.",
    "discuss": "Discuss mode: read-only.",
    "plan": "Plan mode: read-only until you approve its plan.",
}


def _without_save(argument: str) -> tuple[str, bool]:
    return SAVE.sub("", argument).strip(), bool(SAVE.search(argument))


def _value(session: "Session", name: str) -> str:
    value = getattr(session.agent.options, name)
    if name == "extra_headers" and value:
        value = dict.fromkeys(value, "…")  # they may hold keys, and outputs are saved
    text = value if isinstance(value, str) else json.dumps(value)
    return literal(session.secrets.scrub(text)) if value not in (None, "", ()) else "unset"


@command("/set", "[NAME [VALUE]] [--save]", "Show or change settings; `unset` resets one.")
def set_setting(session: "Session", argument: str) -> str:
    text, save = _without_save(argument)
    if not text:
        rows = [f"| {n} | {_value(session, n)} | {session.settings.source(n)} |" for n in FIELDS]
        return "\n".join(["| Setting | Value | From |", "|:--|:--|:--|", *rows])
    name, *values = re.split(r"\s*=\s*|\s+", text, maxsplit=1)
    if not values:
        if name not in FIELDS:
            parse(name, "")
        meaning = f"{FIELDS[name].metadata['help']} It takes {expected(name)}."
        return f"{name} is {_value(session, name)}. {literal(meaning)}"
    value = re.sub(r"""^(["'])(.*)\1$""", r"\2", values[0])
    if name == "model" and value.lower() not in UNSET:
        if warning := _change_model(session, value, save):
            return warning
    else:
        session.settings.set(name, value, save)
    if name == "approve":
        session.agent.gate.grants.end()
    if name == "share" and session.settings.options().share == "schema":
        session.history.share = "schema"
    if name == "share" and session.settings.options().share != session.agent.options.share:
        return (
            "This notebook was used with share=schema, and keeps it. To share more, use a new one."
        )
    return f"{name} is {_value(session, name)}{_where(save)}."


def _where(save: bool) -> str:
    return ", saved" if save else " in this kernel"


def _change_model(session: "Session", name: str, save: bool) -> str:
    """Returns any warning."""
    warning = gateway_warning(session.setup, name := session.models.get(name).name)
    session.settings.set("model", name, save)
    if remark := save and not warning and keep_address(session.setup):
        session.emit(Notice(remark.strip()))
    return warning and with_code(f"The model is {name}{_where(save)}. {warning}")


@command(
    "/model",
    "[PROVIDER:NAME | choose] [--save]",
    "Show the model and what it can do, or change it.",
)
def model(session: "Session", argument: str) -> str:
    name, save = _without_save(argument)
    if name == "choose" or not (name or session.agent.options.model):
        choose_model(session.setup)
    elif name and (warning := _change_model(session, name, save)):
        return warning  # and no record, since fetching that would send the key
    record = session.models.record(session.agent.options.model)
    chips = [chip for chip in ("tools", "reasoning", "vision") if getattr(record, chip)]
    chips += [f"{record.context_window:,}-token window", f"{record.loop} loop"]
    chips.append(f"{session.agent.options.max_steps or ROUNDS[record.tier]} rounds")
    chips.append(
        "price unknown"
        if record.input_price is None or record.output_price is None
        else f"${record.input_price:g} in, ${record.output_price:g} out per million tokens"
    )
    listed = " ".join(f"`{chip}`" for chip in chips)
    return f"**{literal(session.agent.model.name)}**, tier {record.tier}: {listed}"


@command("/mode", "[normal | discuss | plan]", "Show or change the mode.")
def mode(session: "Session", argument: str) -> str:
    if argument:
        session.settings.set("mode", *_without_save(argument))
    return MEANINGS[session.settings.options().mode]


@command("/plan", "[MODE | PROMPT]", "As /mode. Alone it enters Plan mode; a prompt is planned.")
def plan(session: "Session", argument: str) -> str:
    if " " in _without_save(argument)[0]:
        session.submit(f"--mode plan {argument}", session.origin)
        return ""
    return mode.run(session, {"": "plan", "on": "plan", "off": "normal"}.get(argument, argument))


@command(
    "/agent", "[on | off]", "Off gives short turns with no history, shell or web. It is saved."
)
def agent(session: "Session", argument: str) -> str:
    if argument:
        session.settings.set("agent_mode", _without_save(argument)[0], save=True)
    if session.agent.options.agent_mode:
        return "Agent mode is on."
    return "Agent mode is off: short turns, no earlier turns, and no shell, web or delegation."


@command("/steps", "[N]", "The most model requests in a turn, 4 to 60. It is saved.")
def steps(session: "Session", argument: str) -> str:
    if argument:
        session.settings.set("max_steps", _without_save(argument)[0], save=True)
    if cap := session.agent.options.max_steps:
        return f"A turn makes at most {cap} requests to the model."
    caps = ", ".join(f"{n} at {t}" for t, n in ROUNDS.items())
    return f"The most requests in a turn depends on the model's tier (see /model): {caps}."


agent_steps = command("/agent_steps", "[N]", "The same as /steps.")(steps.run)

COMMANDS = (model, set_setting, mode, plan, agent, steps, agent_steps)
