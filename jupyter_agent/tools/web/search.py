"""web_search: DuckDuckGo, through ddgs."""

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

ENGINE = "duckduckgo"
RESULTS = 8
LONGEST_QUERY = 500


def assess_search(ctx: ToolContext, query: str) -> Assessment:
    if not 0 < len(query.strip()) <= LONGEST_QUERY:
        raise ToolError(f"`query` must have 1 to {LONGEST_QUERY} characters.")
    require("ddgs", "web")
    secret = "The query holds a secret, so it is not sent." * (ctx.secrets.redact(query) != query)
    return Assessment(
        NETWORK,
        Ask.YES,
        refusal=secret or ctx.state(Budgets).calls.refusal,
        grant=Grant("search", "Allow searches", covers="Any web search"),
        title="Search the web at duckduckgo.com?",
        body=query,
    )


def search(ctx: ToolContext, query: str) -> Result:
    # Given an engine that it lacks, ddgs asks all the others, which nobody approved.
    if ENGINE not in require("ddgs.engines", "web").ENGINES["text"]:
        raise ToolError("This version of ddgs has no DuckDuckGo. Run `%pip install -U ddgs`.")
    ctx.state(Budgets).calls.spent += 1
    try:
        engine = require("ddgs", "web").DDGS(timeout=15)
        hits = engine.text(query, backend=ENGINE, max_results=RESULTS)
    except require("ddgs.exceptions", "web").DDGSException as error:
        raise ToolError(
            f"The search at duckduckgo.com gave nothing: {one_line(str(error), 200).rstrip('.')}. "
            f"Try other words once. If that fails too: {NO_SUBSTITUTE}"
        ) from None
    entries = [
        f"{number}. {one_line(hit['title'])}\n{hit['href'][:1000]}\n{one_line(hit['body'], 400)}"
        for number, hit in enumerate(hits, 1)
    ]
    return Result("\n\n".join([UNTRUSTED, *entries]), counted(len(hits), "result"))
