"""Judging the paths in a command, from each folder that the command may have moved to."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.files import paths
from jupyter_agent.files.processes import run_process
from jupyter_agent.tools.pytest_gate import is_test_target
from jupyter_agent.tools.shell.parsed import UNKNOWN, Word

STREAMS = frozenset({"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"})
MOST_FOLDERS = 16
MOST_MATCHES = 2000  # for all of a command's patterns together
MOST_WALKED = 20_000
LONGEST_LISTING = 1_000_000
ACTIVE_GIT_SETTINGS = (
    r"(?i)fsmonitor|filter|textconv|external|command|include|program|hook|promisor|worktree"
)


class Refused(Exception):
    pass


@frozen
class Names:
    """The files that a search through folders opens, by patterns for their names."""

    only: Sequence[str] = ()
    skipped: Sequence[str] = ()
    skipped_folders: Sequence[str] = ()

    @classmethod
    def chosen_by(cls, options: Mapping[str, Sequence[str]]) -> "Names":
        only, skipped, folders = (options.get(n, ()) for n in ("include", "exclude", "exclude-dir"))
        if re.search(r"[\[\\]", "".join([*only, *skipped, *folders])):
            return cls()  # grep may read these patterns otherwise
        # Given both, grep goes by their order.
        return cls((), (), folders) if only and skipped else cls(only, skipped, folders)

    def opens(self, name: str) -> bool:
        return _matches(name, self.only) if self.only else not _matches(name, self.skipped)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


class Places:
    """Raises Refused for a path that no card can allow, and notes a doubt for one that asks."""

    def __init__(self, ctx: ToolContext, doubts: list[str]) -> None:
        self._ctx, self._doubts = ctx, doubts
        self._matches_left, self._walk_left = MOST_MATCHES, MOST_WALKED
        self.folders = [ctx.workspace]  # a `cd` may fail or be skipped, so earlier ones stay

    def enter(self, text: str) -> None:
        self.check(text)
        reached = []
        for folder in self.folders:  # bash goes back through a link by its name, not its target
            reached += [Path(os.path.normpath(folder / text)), folder / text]
        inside = [
            p for p in reached if paths.is_inside(self._ctx, paths.resolve(self._ctx, str(p)))
        ]
        self.folders = list(dict.fromkeys(self.folders + inside))
        if len(inside) < len(reached) or len(self.folders) > MOST_FOLDERS:
            self._doubts.append("The folder that it runs in cannot be told from the command.")
            del self.folders[MOST_FOLDERS:]

    def expanded(self, word: Word) -> list[Word]:
        if not word.pattern:
            return [word]
        fixed = re.split(r"[*?\[]", word.text)[0].rpartition("/")
        if fixed[1]:
            self.check(fixed[0] + "/")
        found = (m for f in self.folders for m in glob.iglob(word.pattern, root_dir=f))  # noqa: PTH207
        if len(re.findall(r"[*?\[][^/]*/", word.pattern)) > 3:
            self._doubts.append("Its wildcard reaches through too many folders to check.")
            return [word]
        matches = sorted(set(islice(found, self._matches_left)))
        self._matches_left -= len(matches)
        if not self._matches_left or any(match.startswith("-") for match in matches):
            self._doubts.append(
                "Its wildcard matches too many files, or a name that starts with a dash."
            )
        for match in matches if "/" in word.pattern else ():
            self.check(f"{match.rpartition('/')[0]}/", secrets=False)
        # Where it matches nothing, bash passes the pattern on as it is.
        unmatched = [Word(word.text)] if len(self.folders) > 1 or not matches else []
        return [Word(match, globbed=True) for match in matches] + unmatched

    def check(self, text: str, *, secrets: bool = True) -> None:
        if text in STREAMS:
            return
        if re.match(r"/dev/(tcp|udp)/", text):
            raise Refused(f"{text} reaches the network.")
        if secrets and any(paths.names_secret(self._ctx, str(f / text)) for f in self.folders):
            raise Refused(f"{text} may hold keys or credentials, so no tool reads it.")
        inside = self._inside(text)
        if not any(inside):
            raise Refused(f"{text} is outside the workspace. The file tools can ask for it.")
        if not all(inside) or UNKNOWN in text:
            self._doubts.append("A path in it may lead out of the workspace.")

    def check_if_path(self, text: str) -> None:
        """For an unknown command's argument, which may as well be a pattern or code."""
        for part in dict.fromkeys([text, *re.split(r"[=:@]", text)[1:8]]):
            part = re.sub(r"^-\w(?=[/.])", "", part)
            rooted = re.match(r"/[^/]+", part)
            if part.startswith("/") and part != "/" and not (rooted and os.path.lexists(rooted[0])):
                continue
            try:
                # A bare word such as `credentials` or `.key` is a path only if it is there.
                is_path = self.exists(part) or bool(re.search(r"^\S*/\S*$|^\.env", part))
                self.check(part, secrets=is_path)
            except ToolError:
                continue  # too long for a path

    def check_written(self, text: str) -> None:
        self.check(text)
        refusals = [paths.write_refusal(self._ctx, str(folder / text)) for folder in self.folders]
        if refusal := next(filter(None, refusals), ""):
            raise Refused(refusal)

    def exists(self, text: str) -> bool:
        return bool(text) and any(os.path.lexists(folder / text) for folder in self.folders)

    def is_folder(self, text: str) -> bool:
        return any((folder / text).is_dir() for folder in self.folders)

    def is_file(self, text: str) -> bool:
        return all((folder / text).is_file() for folder in self.folders)

    def is_test_target(self, text: str) -> bool:
        return all(is_test_target(self._ctx, str(folder / text)) for folder in self.folders)

    def check_tree(self, text: str, names: Names | None = None) -> None:
        for file in self._files_under(text, names or Names()):
            if paths.is_secret(self._ctx, file):
                raise Refused(
                    f"It would read {paths.shown(self._ctx, file)}, which may hold keys or "
                    "credentials. Use search_code, or name the files."
                )

    def tracks_secret(self) -> bool:
        """Whether git has a secret file, staged or committed. True too if it cannot tell."""
        if not self.is_plain_repository():
            return True
        command = ["git", "ls-files", "-z", "--with-tree=HEAD"]
        listed = run_process(self._ctx, command, timeout=10, limit=LONGEST_LISTING)
        if listed.code != 0 or len(listed.output) >= LONGEST_LISTING:
            return True
        root = self._ctx.workspace
        return any(paths.is_secret(self._ctx, root / name) for name in listed.output.split("\0"))

    def is_plain_repository(self) -> bool:
        """A repository that came in an archive can make `git status` run any program."""
        root = self._ctx.workspace
        odd = ("HEAD", ".gitmodules", ".git/hooks/post-index-change", ".git/commondir")
        try:
            settings = (root / ".git" / "config").read_text("utf-8", "replace")
        except OSError:
            return False
        active = re.search(ACTIVE_GIT_SETTINGS, settings)
        return self.folders == [root] and not active and not any((root / n).exists() for n in odd)

    def _files_under(self, text: str, names: Names) -> Iterator[Path]:
        for start in dict.fromkeys(paths.resolve(self._ctx, str(f / text)) for f in self.folders):
            for folder, below, files in os.walk(start) if paths.is_inside(self._ctx, start) else ():
                below[:] = [name for name in below if not _matches(name, names.skipped_folders)]
                self._walk_left -= len(files) + 1
                if self._walk_left < 0:
                    self._doubts.append("It reads too many files to check them for secrets.")
                    return
                yield from (Path(folder, name) for name in files if names.opens(name))

    def _inside(self, text: str) -> list[bool]:
        targets = (paths.resolve(self._ctx, str(folder / text)) for folder in self.folders)
        return [paths.is_inside(self._ctx, target) for target in targets]
