"""The one kind of failure that reaches a user."""


class AgentError(Exception):
    """One line that names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback.
        return [str(self)]


class ToolError(AgentError):
    """A call could not be done. The model reads the message and may try another way."""


class BadArgument(ToolError):
    """Its message holds only the call's own words and ours, so share=schema lets it through."""
