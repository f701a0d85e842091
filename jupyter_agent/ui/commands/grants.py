"""`/grants`: seeing and ending what runs without a card."""

from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.grants import reach
from jupyter_agent.core.text import counted
from jupyter_agent.ui.commands.command import command
from jupyter_agent.ui.commands.serve import Serving
from jupyter_agent.ui.markup import literal

if TYPE_CHECKING:
    from jupyter_agent.session import Session

BY_SETTING = {
    "ask": "Reading needs no card. Changes to your data ask first.",
    "strict": "approve is strict, so scripts that only read ask too.",
    "all": "approve is all, so changes run without a card. `/set approve ask` ends that.",
}


@command("/grants", "[revoke]", "List what you have allowed to run without a card, or end it.")
def grants(session: "Session", argument: str) -> str:
    if argument.lower() not in ("", "revoke"):
        raise AgentError("Type /grants to list the grants, or /grants revoke to end them all.")
    approve = session.agent.options.approve
    holders = [("", session.agent.gate.grants), *session.context.state(Serving).grants]
    given = [(client, each) for client, held in holders for each in held.in_force(approve)]
    if not given:
        return f"No grant is on. {BY_SETTING[approve]}"
    if argument:
        for _, held in holders:
            held.end()
        return f"Ended {counted(len(given), 'grant')}. {BY_SETTING[approve]}"
    rows = "\n".join(
        f"- **{literal(each.label)}**{client and literal(f', for {client}')}: "
        + literal(reach(each))
        for client, each in given
    )
    return f"These run without a card:\n\n{rows}\n\n`/grants revoke` ends them."


COMMANDS = (grants,)
