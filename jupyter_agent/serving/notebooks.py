"""Choosing among the served notebooks. A call never goes to one by a guess."""

from contextlib import suppress
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import one_line
from jupyter_agent.serving import directory
from jupyter_agent.serving.directory import Entry
from jupyter_agent.serving.kernel_link import KernelLink

SERVE = "Ask the user to run `%agent /serve` in the notebook; a kernel restart ends serving."


class Notebooks:
    def __init__(self, folder: Path, only: str) -> None:
        self._folder, self._only = folder, only
        self._links: dict[Path, KernelLink] = {}
        self._last: KernelLink | None = None
        self._beside_last: set[int] = set()  # the other kernels that were served at the same time

    def served(self, client: str) -> dict[str, KernelLink]:
        """By the name that the client is given."""
        self._links = {file: link for file, link in self._links.items() if link.alive}
        links = []
        for entry in directory.entries(self._folder):
            if self._only and not _means(self._only, entry.notebook):
                continue
            try:
                link = self._links.get(entry.file) or KernelLink(entry, client)
            except ConnectionRefusedError:  # its kernel was killed
                with suppress(OSError):
                    entry.file.unlink()
            except (OSError, ValueError, LookupError):
                continue
            else:
                self._links[entry.file], link.entry = link, entry
                links.append(link)
        if self._last in links:
            self._beside_last |= {link.entry.process for link in links if link is not self._last}
        paths = [link.entry.notebook for link in links]
        return {
            path if paths.count(path) == 1 and _is_named(link.entry) else _full(link.entry): link
            for path, link in zip(paths, links, strict=True)
        }

    def choose(self, wanted: str, client: str) -> KernelLink:
        served = self.served(client)
        if wanted:
            fitting = [
                link
                for link in served.values()
                if wanted == _full(link.entry) or _means(wanted, link.entry.notebook)
            ]
        elif self._last in served.values():
            fitting = [link for link in served.values() if link is self._last]
        elif self._last:
            old = self._last.entry
            fitting = [link for link in served.values() if self._takes_over(old, link.entry)]
            is_shared = any(link.entry.notebook == old.notebook for link in served.values())
            wanted = _full(old) if is_shared else old.notebook
        else:
            fitting = list(served.values())
        if len(fitting) == 1:
            self._last = fitting[0]
            self._beside_last = {link.entry.process for link in served.values()}
            return self._last
        if fitting:
            raise AgentError(
                f"Several notebooks are served. Give one as `notebook`:\n{_lines(served)}"
            )
        others = f" These are served; give one as `notebook`:\n{_lines(served)}" if served else ""
        raise AgentError(self._not_served(wanted) + others)

    def listing(self, client: str) -> str:
        return _lines(self.served(client)) or self._not_served("")

    def _takes_over(self, old: Entry, new: Entry) -> bool:
        """Whether it is the same kernel served again, or the same notebook after a restart."""
        if new.process == old.process:
            return True
        restarted = new.process not in self._beside_last
        return restarted and _is_named(new) and new.notebook == old.notebook

    def _not_served(self, wanted: str) -> str:
        if wanted := wanted or self._only:
            return f"{one_line(wanted, 300)} is not served. {SERVE}"
        return f"No notebook is served. {SERVE}"


def _is_named(entry: Entry) -> bool:
    """Whether the notebook's path is known, and not just a folder that kernels may share."""
    return entry.notebook.endswith(".ipynb")


def _full(entry: Entry) -> str:
    return f"{entry.notebook} (kernel {entry.process})"


def _lines(served: dict[str, KernelLink]) -> str:
    return "\n".join(sorted(served))


def _means(wanted: str, notebook: str) -> bool:
    """The whole path, or its last parts, with or without `.ipynb`."""
    with suppress(OSError, ValueError, RuntimeError):
        given, path = Path(wanted).expanduser(), Path(notebook)
        if given.resolve() == path.resolve():
            return True
        count = len(given.parts)
        return count > 0 and given.parts in (
            path.parts[-count:],
            path.with_suffix("").parts[-count:],
        )
    return False
