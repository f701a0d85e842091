"""The workspace, for the agent's scripts.

Each call passes the gate as the tool of the same purpose would, so it may show a card. One that is
refused, denied or fails raises `ToolError`. If the script then fails, its writes are taken back.
"""

import os

from IPython.core.getipython import get_ipython

from jupyter_agent.core.errors import AgentError, ToolError
from jupyter_agent.core.turn import Outcome, Result

__all__ = ["edit", "read", "run", "search", "tests", "write"]

PathLike = str | os.PathLike[str]


def read(file: PathLike) -> str:
    """A file's whole text, with keys masked. A notebook comes as its cells."""
    return _call("read_whole", file=os.fspath(file)).output


def search(pattern: str, file: PathLike = ".") -> list[str]:
    """The first 1,000 lines that match a regex, each as `path:number:text`."""
    found = _call("search_code", pattern=pattern, file=os.fspath(file)).output
    return found.split("\n") if found else []


def edit(file: PathLike, old_text: str, new_text: str) -> str:
    """Replace the one exact match of `old_text`, and say what changed."""
    return _call("edit_code", file=os.fspath(file), old_text=old_text, new_text=new_text).text


def write(path: PathLike, content: str) -> str:
    """Create or replace a text file, and say which."""
    return _call("create_file", path=os.fspath(path), content=content).text


def run(command: PathLike, timeout: int = 300) -> str:
    """Run a `.py` file, or a shell command for up to `timeout` seconds, and return its output."""
    text = os.fspath(command)
    if text.endswith(".py") and (not isinstance(command, str) or len(text.split()) == 1):
        return _call("run_code", file=text).output
    return _call("bash", command=text, timeout=timeout).output


def tests(path: PathLike = "") -> str:
    """Run pytest and return its report. A failing test raises, so the script's edits go back."""
    return _call("run_tests", path=os.fspath(path)).output


def _call(tool: str, /, **arguments: object) -> Result:
    if (shell := get_ipython()) is None:
        raise AgentError("jupyter_agent.workspace works only in a script that the agent runs.")
    from jupyter_agent.session import Session

    result = Session.of(shell).context.call(tool, arguments)
    if result.outcome is not Outcome.OK:
        raise ToolError(result.text)
    return result
