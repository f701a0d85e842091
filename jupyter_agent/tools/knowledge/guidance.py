"""`AGENTS.md`: the project's conventions."""

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.tools.knowledge.texts import StandingText, project_text

FILE = "AGENTS.md"
HEADING = f"The project's conventions, from {FILE}. Follow them unless the user says otherwise."


class Guidance(StandingText):
    name = "guidance"

    def current(self, occasion: Occasion) -> str:
        try:
            text = project_text(self.ctx, self.ctx.workspace / FILE)
        except ToolError as error:
            self.warn(occasion, error)
            return ""
        if len(text) > (limit := occasion.budget):
            remedy = "Shorten it, or move parts into skills."
            self.warn(occasion, f"This model gets {FILE}'s first {limit:,} characters. {remedy}")
            text = f"{self.ctx.secrets.scrub(text)[:limit]}\n[Cut here. The rest is in {FILE}.]"
        return text and f"{HEADING}\n{text}"
