"""Commands that only tell: /help, /doctor, /cost and /context."""

import json
from typing import TYPE_CHECKING

from jupyter_agent.agents.outside import is_outside
from jupyter_agent.core.compaction import text_tokens, tokens
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.messages import AssistantMessage, Usage
from jupyter_agent.core.text import counted
from jupyter_agent.core.turn import Turn
from jupyter_agent.ui import doctor
from jupyter_agent.ui.blocks import spending
from jupyter_agent.ui.commands import all_commands
from jupyter_agent.ui.commands.command import command, with_code
from jupyter_agent.ui.markup import fenced, literal
from jupyter_agent.ui.setup import NO_MODEL

if TYPE_CHECKING:
    from jupyter_agent.session import Session


@command("/help", "", "List the commands.")
def show_help(session: "Session", argument: str) -> str:
    rows = [f"- `{f'{c.name} {c.usage}'.strip()}` {c.help}" for c in all_commands().values()]
    return "\n".join([
        "Ask with `%agent PROMPT`, or `%%agent` for several lines. `@name` attaches a variable or "
        "a file. Flags, for one turn: `--mode`, `--model`, `--fresh`.\n",
        *rows,
        "\nThe conversation is saved in the notebook, even after Clear Outputs or nbstripout. "
        "`jupyter agent strip --results` leaves only its prompts and code.",
    ])  # fmt: skip


@command("/doctor", "", "Check the set-up, and say how to fix it.")
def show_doctor(session: "Session", argument: str) -> str:
    return "  \n".join(map(with_code, doctor.in_kernel(session)))


@command("/cost", "", "Show the tokens and cost so far.")
def show_cost(session: "Session", argument: str) -> str:
    from jupyter_agent.completion.completer import Completer

    turns = session.history.turns()
    rows = [
        f"- {literal(model)}, {counted(len(own), 'turn')}: {literal(_spent_on(own))}"
        for model in dict.fromkeys(turn.model for turn in turns if turn.model)
        if (own := [turn for turn in turns if turn.model == model])
    ]
    cap = literal(f"A turn may cost up to ${session.agent.options.max_cost:g} (max_cost).")
    completer = session.context.state(Completer)
    in_kernel = literal(f"Spent in this kernel: {spending(session.spent + completer.spent)}.")
    if any(map(_is_unreported, turns)):
        in_kernel += " That leaves out what your own agent spent and did not report."
    if completer.requests:
        asked = counted(completer.requests, "request")
        in_kernel += literal(f" Of that, inline completion: {asked}, {spending(completer.spent)}.")
    return "\n".join(
        [f"{in_kernel} {cap}", *(["\nIn this conversation:\n", *rows] if rows else [])]
    )


def _is_unreported(turn: Turn) -> bool:
    return is_outside(turn.model) and turn.rounds > 0 and turn.usage == Usage()


def _spent_on(turns: list[Turn]) -> str:
    if (unreported := sum(map(_is_unreported, turns))) == len(turns):
        return "no usage was reported"
    spent = spending(sum((turn.usage for turn in turns), Usage()))
    return f"{spent}, and {unreported:,} of them reported no usage" if unreported else spent


@command("/context", "[PROMPT]", "Show exactly what the model would be sent, with tokens by part.")
def show_context(session: "Session", argument: str) -> str:
    if not session.agent.options.model:
        raise AgentError(NO_MODEL)
    request, parts = session.agent.preview(Turn(argument or "(your prompt)", session.origin))
    tools = "\n".join(json.dumps(vars(tool), ensure_ascii=False) for tool in request.tools)
    sizes = {"system prompt": text_tokens(request.system), "tools": text_tokens(tools)}
    sizes["earlier messages"] = tokens(request.messages[:-1])
    sizes |= {name: text_tokens(text) for name, text in parts.items()}
    sizes["prompt"] = text_tokens(argument)
    window = session.agent.model.capabilities.context_window
    lines = ["| Part | Tokens (estimated) |", "|:--|--:|"]
    lines += [f"| {name} | {size:,} |" for name, size in sizes.items()]
    lines += [f"| **total**, of {window:,} | {sum(sizes.values()):,} |", ""]
    lines += ["**System prompt**", fenced(request.system), "**Tools**", fenced(tools or "none")]
    for message in request.messages:
        calls = message.calls if isinstance(message, AssistantMessage) else ()
        written = [
            f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls
        ]
        role = type(message).__name__.removesuffix("Message")
        lines += [f"**{role}**", fenced("\n".join(filter(None, [message.text, *written])))]
    return "\n".join(lines)


COMMANDS = (show_help, show_doctor, show_cost, show_context)
