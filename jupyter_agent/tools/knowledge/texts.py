"""Texts that reach the model unasked: where they may come from, and when they are sent.

They may come with somebody else's notebook. So a link must lead to a Markdown file inside the
workspace, outside `data/` and any folder of keys.
"""

import os
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Occasion
from jupyter_agent.files import paths

LARGEST = 1_000_000  # bytes


def project_file(ctx: ToolContext, path: Path) -> Path:
    """Resolve a file that came with the workspace, and so may be somebody else's link."""
    target = paths.resolve(ctx, str(path))
    if target != path and (
        not paths.is_inside(ctx, target)
        or paths.is_secret(ctx, target)
        or paths.is_data(ctx, target)
        or target.suffix.lower() != ".md"
    ):
        raise ToolError(
            f"{paths.shown(ctx, path)} is not used: a link must lead to an ordinary Markdown file "
            "in the workspace. Put a copy in its place."
        )
    return target


def project_text(ctx: ToolContext, path: Path) -> str:
    return as_text(content(project_file(ctx, path))) if os.path.lexists(path) else ""


def content(path: Path) -> bytes:
    """Empty if there is no such file."""
    if not os.path.lexists(path):
        return b""
    try:
        if not path.is_file():  # reading a pipe would hang
            raise ToolError(f"{path} is not an ordinary file. Remove it, or put one there.")
        if path.stat().st_size > LARGEST:
            raise ToolError(f"{path} is over the limit of {LARGEST:,} bytes. Shorten it.")
        if b"\0" in (data := path.read_bytes()):
            raise ToolError(f"{path} is not UTF-8 text. Save it as UTF-8.")
        return data
    except OSError as error:
        raise ToolError(f"Cannot read {path}: {error.strerror}.") from None


def as_text(data: bytes) -> str:
    return "\n".join(data.decode("utf-8-sig", "replace").splitlines()).strip()


class StandingText:
    """A context source that is sent to a fresh conversation, and again only when it changes."""

    def __init__(self, ctx: ToolContext) -> None:
        self.ctx = ctx
        self._sent = ""
        self._warned: set[str] = set()

    def current(self, occasion: Occasion) -> str:
        raise NotImplementedError

    def describe(self, occasion: Occasion) -> str:
        text = self.ctx.secrets.scrub(self.current(occasion))
        seen = "" if occasion.fresh else self._sent
        if not occasion.preview:
            self._sent = text
        if text == seen:
            return ""
        return f"This replaces the earlier block.\n{text or 'There is none now.'}" if seen else text

    def warn(self, occasion: Occasion, problem: object) -> None:
        """Tell the user, once, of something that the model does not get."""
        if not occasion.preview and str(problem) not in self._warned:
            self._warned.add(str(problem))
            self.ctx.emit(Notice(str(problem), warning=True))
