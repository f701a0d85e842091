"""What an agent says it has spent. Nothing is estimated."""

from dataclasses import replace

from jupyter_agent.agents.acp.products import Product
from jupyter_agent.agents.rpc import Message, part
from jupyter_agent.core.messages import Usage


class Spending:
    """Agents report either each prompt's tokens, or running totals for the session."""

    def __init__(self, product: Product) -> None:
        self._tokens_of = product.tokens_of
        self._total = self._taken = Usage()

    def note(self, update: Message) -> None:
        if tokens := part(update, "cumulativeUsage"):
            self._total = replace(_tokens(tokens), cost=self._total.cost)
        cost = part(update, "cost")
        if cost.get("currency") == "USD" and isinstance(amount := cost.get("amount"), int | float):
            self._total = replace(self._total, cost=amount)

    def take(self, reported: Message, made_calls: bool) -> Usage:
        """What has been spent since the last time, given the report that ends a prompt."""
        if self._tokens_of == "session":
            self.note({"cumulativeUsage": reported})
        whole = self._tokens_of == "prompt" or (
            self._tokens_of == "last request" and not made_calls
        )
        new, self._taken = self._total - self._taken, self._total
        usage = _tokens(reported) if reported and whole else new
        if new.cost and new.cost > 0:
            return replace(usage, cost=new.cost)
        return (
            replace(usage, cost=None) if usage.input_tokens + usage.output_tokens > 0 else Usage()
        )


def _tokens(reported: Message) -> Usage:
    def count(name: str) -> int:
        return value if isinstance(value := reported.get(name), int) and value > 0 else 0

    # Agents differ on whether the input includes what was cached, but not on the total.
    output = count("outputTokens")
    sent = max(count("inputTokens"), count("totalTokens") - output)
    return Usage(sent, output, count("cachedReadTokens"), count("cachedWriteTokens"))
