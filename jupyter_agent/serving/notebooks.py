"""Choosing among the served notebooks. A call never goes to one by a guess."""

from contextlib import suppress
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import one_line
from jupyter_agent.serving import directory
from jupyter_agent.serving.kernel_link import KernelLink

SERVE = "Ask the user to run `%agent /serve` in the notebook; a kernel restart ends serving."


class Notebooks:
    def __init__(self, folder: Path, only: str) -> None:
        self._folder, self._only = folder, only
        self._links: dict[Path, KernelLink] = {}
        self._last: KernelLink | None = None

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
        paths = [link.entry.notebook for link in links]
        return {
            path if paths.count(path) == 1 else f"{path} (kernel {link.entry.process})": link
            for path, link in zip(paths, links, strict=True)
        }

    def choose(self, wanted: str, client: str) -> KernelLink:
        served = self.served(client)
        if wanted:
            fitting = [
                link
                for name, link in served.items()
                if wanted == name or _means(wanted, link.entry.notebook)
            ]
        elif self._last in served.values():
            fitting = [link for link in served.values() if link is self._last]
        else:  # after a restart, the same notebook and no other
            wanted = self._last.entry.notebook if self._last else ""
            fitting = [link for link in served.values() if wanted in ("", link.entry.notebook)]
        if len(fitting) == 1:
            self._last = fitting[0]
            return self._last
        if fitting:
            raise AgentError(
                f"Several notebooks are served. Give one as `notebook`:\n{_lines(served)}"
            )
        others = f" These are served; give one as `notebook`:\n{_lines(served)}" if served else ""
        raise AgentError(self._not_served(wanted) + others)

    def listing(self, client: str) -> str:
        return _lines(self.served(client)) or self._not_served("")

    def _not_served(self, wanted: str) -> str:
        if wanted := wanted or self._only:
            return f"{one_line(wanted, 300)} is not served. {SERVE}"
        return f"No notebook is served. {SERVE}"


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
