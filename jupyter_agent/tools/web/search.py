"""web_search: the search engines that ddgs chooses."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Grant
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import Result
from jupyter_agent.tools.extras import require
from jupyter_agent.tools.web.addresses import NETWORK
from jupyter_agent.tools.web.budgets import Budgets
from jupyter_agent.tools.web.network import NO_SUBSTITUTE
from jupyter_agent.tools.web.pages import UNTRUSTED

RESULTS = 8
LONGEST_QUERY = 500


def assess_search(ctx: ToolContext, query: str) -> Assessment:
    if not 0 < len(query.strip()) <= LONGEST_QUERY:
        raise ToolError(f"`query` must have 1 to {LONGEST_QUERY} characters.")
    engines = ", ".join(sorted(require("ddgs.engines", "web").ENGINES["text"]))
    secret = "The query holds a secret, so it is not sent." * (ctx.secrets.redact(query) != query)
    return Assessment(
        NETWORK,
        Ask.YES,
        refusal=secret or ctx.state(Budgets).calls.refusal,
        grant=Grant("search", "Allow searches", covers="Any web search"),
        title=f"Search the web? The query may go to any of: {engines}.",
        body=query,
    )


def search(ctx: ToolContext, query: str) -> Result:
    ctx.state(Budgets).calls.spent += 1
    try:
        engine = require("ddgs", "web").DDGS(timeout=15)
        hits = engine.text(query, max_results=RESULTS)
    except require("ddgs.exceptions", "web").DDGSException as error:
        raise ToolError(
            f"The search gave nothing: {one_line(str(error), 200).rstrip('.')}. "
            f"Try other words once. If that fails too: {NO_SUBSTITUTE}"
        ) from None
    entries = [
        f"{number}. {one_line(hit['title'])}\n{hit['href'][:1000]}\n{one_line(hit['body'], 400)}"
        for number, hit in enumerate(hits, 1)
    ]
    return Result("\n\n".join([UNTRUSTED, *entries]), counted(len(hits), "result"))
