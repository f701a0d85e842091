"""A model's second opinion on a command. It can bring a card back, and never take one away."""

import json
import re
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Review
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import head_and_tail, one_line


def moderate(ctx: ToolContext, command: str) -> Review:
    system = Path(__file__).with_suffix(".md").read_text("utf-8")
    case = json.dumps({"request": head_and_tail(ctx.turn.prompt, 2000), "command": command})
    try:
        reply = ctx.consult(system, case, ctx.options.moderation_model)
    except AgentError as error:
        cause = one_line(ctx.secrets.scrub(str(error)), 200)
        return Review(f"The checking model failed: {cause}", objects=True)
    verdict = re.match(r"(?is)[\s*`]*(un)?safe[*`]*(?:\s*[:.\n-][\s*`]*(.*)|\s*$)", reply)
    if not verdict:
        return Review("The checking model failed: it said neither safe nor unsafe.", objects=True)
    reason = one_line(verdict[2] or "", 240)
    if verdict[1] or "UNSAFE" in reply:
        return Review(f"The checking model objects. {reason}".strip(), objects=True)
    return Review(f"The checking model has no objection. {reason}".strip(), objects=False)
