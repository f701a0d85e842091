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
    "ask": "The agent reads freely, and asks before it changes your data.",
    "strict": "With approve=strict, the agent asks even before a script that only reads.",
    "all": "With approve=all, changes are made without asking. `/set approve ask` ends that.",
}


@command("/grants", "[revoke]", "List what you have allowed to run without asking, or end it.")
def grants(session: "Session", argument: str) -> str:
    if argument.lower() not in ("", "revoke"):
        raise AgentError("Type /grants to list your permissions, or /grants revoke to end them.")
    approve = session.agent.options.approve
    holders = [("", session.agent.gate.grants), *session.context.state(Serving).grants]
    given = [(client, each) for client, held in holders for each in held.in_force(approve)]
    if not given:
        return f"You have given no lasting permission. {BY_SETTING[approve]}"
    if argument:
        for _, held in holders:
            held.end()
        return f"Ended {counted(len(given), 'permission')}. {BY_SETTING[approve]}"
    rows = "\n".join(
        f"- **{literal(each.label)}**{client and literal(f', for {client}')}: "
        + literal(reach(each))
        for client, each in given
    )
    return f"These run without asking:\n\n{rows}\n\n`/grants revoke` ends them."


COMMANDS = (grants,)
