"""Tools from elsewhere: the user's cells, installed packages and MCP servers."""

from jupyter_agent.tools.plugins.enabled import Plugins

HOOKS = (Plugins,)
