"""Reading the allow-list in `allowed/`, whose format `README.md` describes."""

import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from jupyter_agent.kernel.analysis.lookonly.values import DATA, Names

PARTS = ("calls", "attributes")
SIGNATURE = re.compile(r"(\w+)(?:/(\d|\*)|\((\S*)\))?")


@dataclass(frozen=True, eq=False)
class Table:
    """What the functions of some modules, or the methods of some kinds, have in common."""

    name: str
    owners: tuple[str, ...]
    keywords: Mapping[str, str]  # each with its role
    accepts: Names  # kinds that may be passed besides data
    draws: bool


@dataclass(frozen=True, eq=False)
class Entry:
    table: Table
    ownership: str  # of the result: fresh, copied, view, alias, part or follows
    result: str
    flags: Names
    positional: tuple[str, ...] = ()  # roles
    rest: str = ""  # the role of further positional arguments, if it takes them
    keywords: tuple[tuple[str, str], ...] = ()

    @property
    def lists_receiver(self) -> bool:
        """Whether its first parameter is `self`, as where the receiver is the path to be read."""
        return bool(self.keywords) and self.keywords[0][0] == "self"

    def role_at(self, position: int) -> str:
        return self.positional[position] if position < len(self.positional) else self.rest

    def role_of(self, keyword: str) -> str:
        own = dict(self.keywords)
        return own.get(keyword) or own.get("**") or self.table.keywords.get(keyword, "")


def _with_role(word: str) -> tuple[str, str]:
    name, _, role = word.partition(":")
    return name, role or "data"


def _entries(table: Table, groups: Mapping[str, str]) -> Iterator[tuple[str, Entry]]:
    for outcome, signatures in groups.items():
        *flags, ownership, result = outcome.split()
        shared: dict[str, Entry] = {}
        for signature in signatures.split():
            match = SIGNATURE.fullmatch(signature)
            if not match:
                raise ValueError(f"{table.name}: cannot read the signature {signature}")
            shape = signature[match.end(1) :]
            if shape not in shared:
                parameters = _parameters(match[2], match[3])
                shared[shape] = Entry(table, ownership, result, frozenset(flags), *parameters)
            yield match[1], shared[shape]


def _parameters(
    count: str | None, listed: str | None
) -> tuple[tuple[str, ...], str, tuple[tuple[str, str], ...]]:
    if listed is None:
        return ((), "data", ()) if count == "*" else (("data",) * int(count or 1), "", ())
    by_place, _, by_name = listed.partition(";")
    places = [_with_role(word) for word in by_place.split(",") if word]
    rest = places.pop()[1] if places and places[-1][0] == "*" else ""
    named = [*places, *(_with_role(word) for word in by_name.split(",") if word)]
    return tuple(role for _, role in places), rest, tuple(p for p in named if p[0] != "_")


class _Section:
    """One table of a file. Its signatures are read when a script first needs them."""

    def __init__(self, name: str, written: Mapping[str, Any], shared_keywords: str) -> None:
        self._name, self._written, self._shared_keywords = name, written, shared_keywords

    @cached_property
    def entries(self) -> dict[str, dict[str, Entry]]:
        written = self._written
        keywords = f"{self._shared_keywords} {written.get('keywords', '')}".split()
        accepts = frozenset(written.get("accepts", "").split())
        draws = written.get("draws", False)
        owners = tuple(written["of"].split())
        table = Table(self._name, owners, dict(map(_with_role, keywords)), accepts, draws)
        return {part: dict(_entries(table, written.get(part, {}))) for part in PARTS}


class AllowList:
    """Entries by owner, which is a module's name or `<kind>`, and then by their own name."""

    def __init__(self, folder: Path) -> None:
        self.types: dict[str, list[tuple[str, str]]] = {}  # module: (class, kind)
        self.words: dict[str, Names] = {}
        self._sections: dict[str, list[_Section]] = {}
        self._listings: dict[tuple[str, str], dict[str, Entry]] = {}
        for file in sorted(folder.glob("*.toml")):
            self._load(tomllib.loads(file.read_text(encoding="utf-8")))
        self.owners = frozenset(self._sections)
        self.modules = frozenset(owner for owner in self.owners if not owner.startswith("<"))

    def _load(self, file: dict[str, Any]) -> None:
        for name, text in file.pop("words", {}).items():
            self.words[name] = frozenset(text.split())
        for kind, modules in file.pop("types", {}).items():
            for module, classes in modules.items():
                self.types.setdefault(module, []).extend((name, kind) for name in classes.split())
        keywords = file.pop("keywords", "")
        for name, written in file.items():
            section = _Section(name, written, keywords)
            for owner in written["of"].split():
                self._sections.setdefault(owner, []).append(section)

    def calls(self, owner: str) -> Mapping[str, Entry]:
        return self._listing(owner, "calls")

    def attributes(self, owner: str) -> Mapping[str, Entry]:
        return self._listing(owner, "attributes")

    def _listing(self, owner: str, part: str) -> Mapping[str, Entry]:
        if (owner, part) not in self._listings:
            tables = (section.entries[part] for section in self._sections.get(owner, ()))
            self._listings[owner, part] = {k: v for table in tables for k, v in table.items()}
        return self._listings[owner, part]

    def members(self, kinds: Names, name: str, called: bool) -> tuple[Entry, ...]:
        """Every entry that this member of a value may be."""
        listing = self.calls if called else self.attributes
        owners = sorted(kinds | DATA if "any" in kinds else kinds)
        found = (listing(f"<{kind}>").get(name) for kind in owners)
        return tuple(dict.fromkeys(entry for entry in found if entry))

    def loaded_types(self) -> dict[type, str]:
        """The listed classes of the libraries that are already imported, with their kinds."""
        return {
            found: kind
            for module, classes in self.types.items()
            if module in sys.modules
            for name, kind in classes
            if isinstance(found := vars(sys.modules[module]).get(name), type)
        }

    def loaded_members(self) -> dict[int, tuple[str, str]]:
        """The module and name of each listed function that is already imported, by its id."""
        return {
            id(members[name]): (module, name)
            for module in sorted(self.modules & sys.modules.keys())
            for members in [vars(sys.modules[module])]
            for name in (*self.calls(module), *self.attributes(module))
            if name in members
        }


@cache
def allow_list() -> AllowList:
    return AllowList(Path(__file__).with_name("allowed"))
