"""Searching, fetching and downloading. httpx and the parsers load on first use."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.tools import Kind, tool
from jupyter_agent.core.turn import Result


def _searches(ctx: ToolContext, query: str) -> Assessment:
    from jupyter_agent.tools.web.search import assess_search

    return assess_search(ctx, query)


@tool(mutates=False, headline="Searching for {query}", kind=Kind.WEB, effects=_searches)
def web_search(ctx: ToolContext, query: str) -> Result:
    """Search the web."""
    from jupyter_agent.tools.web.search import search

    return search(ctx, query)


def _fetches(ctx: ToolContext, url: str, offset: int) -> Assessment:
    from jupyter_agent.tools.web.pages import assess_fetch

    return assess_fetch(ctx, url)


@tool(mutates=False, headline="Fetching {url}", kind=Kind.WEB, effects=_fetches)
def web_fetch(ctx: ToolContext, url: str, offset: int = 0) -> Result:
    """Read a web page or text file."""
    from jupyter_agent.tools.web.pages import fetch

    return fetch(ctx, url, offset)


def _downloads(ctx: ToolContext, url: str, path: str) -> Assessment:
    from jupyter_agent.tools.web.downloads import assess_download

    return assess_download(ctx, url, path)


@tool(
    mutates=True,
    makes_file="path",
    headline="Downloading {url}",
    kind=Kind.WEB,
    effects=_downloads,
    keeps_schema=True,
)
def download_file(ctx: ToolContext, url: str, path: str = "") -> Result:
    """Save a URL as a new workspace file. Search for the URL first; never guess it."""
    from jupyter_agent.tools.web.downloads import download

    return download(ctx, url, path)


TOOLS = (web_search, web_fetch, download_file)
