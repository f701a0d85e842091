"""What has been found about a script so far, and the rules of ownership."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set

from jupyter_agent.kernel.analysis.lookonly.allowlist import allow_list
from jupyter_agent.kernel.analysis.lookonly.objects import Objects
from jupyter_agent.kernel.analysis.lookonly.scopes import Scope
from jupyter_agent.kernel.analysis.lookonly.sharing import Sharing
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MAPPINGS,
    NONE,
    NOTHING,
    PANDAS,
    REAL_CELLS,
    SOMEBODY,
    UNKNOWN,
    Heap,
    Names,
    Site,
    Value,
    join,
    of,
)
from jupyter_agent.kernel.objects.adapters.pandas import copies_on_write
from jupyter_agent.kernel.objects.introspection import library_of
from jupyter_agent.kernel.run.readers import Reader

# A container that went through a library comes back as "any", with its site forgotten.
STORED_BLINDLY = "stored into a container that could be any"
STORED_ANYWHERE = "owners of all that was stored"
CHARTS = frozenset({"matplotlib", "seaborn", "plotly"})
# Other settings start LaTeX, switch the backend, or are evaluated.
CHART_STYLE = re.compile(r"(?!axes\.prop_cycle)(?:figure|font|axes|[xy]tick|legend|lines|grid)\..+")
Unreadable = Callable[[str, str], str]  # why reading a path, in a role, asks


class NeedsPandas(Exception):
    """Only pandas can tell a column from an attribute, and the script is about to import it."""


class Analysis:
    def __init__(
        self, namespace: Mapping[str, object], scratch: Set[str], unreadable: Unreadable
    ) -> None:
        self.namespace = namespace
        self.scratch = scratch
        self.unreadable = unreadable
        self.allowed = allow_list()
        self.heap = Heap()
        self.top = Scope()
        self.objects = Objects(self.allowed, namespace, scratch, self.heap, self.top)
        self.copies_on_write = copies_on_write()
        self._sharing = Sharing(namespace, scratch)
        self.objection = ""  # the first reason to ask that is more than a change in memory
        self.change_in_memory = ""
        self.binds: set[str] = set()
        self.overwrites: dict[str, None] = {}
        self.rebinds: set[str] = set()
        self.changes_own: set[str] = set()
        self.changes_unowned = False
        self.restyles = False
        self.files_read: dict[str, None] = {}
        self.computes_paths = False
        self.readers: dict[Reader, None] = {}
        self.queries: set[str] = set()  # through "pandas", or on DuckDB's "default" connection
        # Variable, dialect and text; and the call, if nothing unproved runs before it.
        self.sql_writes: dict[tuple[str, str, str], object] = {}
        self.opens_database = False
        self.imports: set[str] = set()
        self.in_text = False  # in a query or a formula, which a library evaluates
        self.has_own_figure = False

    def ask(self, why: str) -> Value:
        """Note a reason to ask. The walk goes on, to find all that the script overwrites."""
        self.objection = self.objection or why
        return UNKNOWN

    def is_users(self, name: str) -> bool:
        return name in self.namespace and name not in self.scratch

    def rebind(self, name: str, verb: str) -> None:
        self.overwrites[name] = None
        self.rebinds.add(name)
        if self.objects.is_data(name) or library_of(self.namespace[name]) in CHARTS:
            self.change_in_memory = self.change_in_memory or f"{verb} {name}"
        else:
            self.ask(f"{verb} {name}")

    def change(self, value: Value) -> None:
        """The script changes this value in place."""
        roots = value.roots
        if not self.objects.has_met_data():  # so far, all that there is was made by this script
            self.changes_unowned |= roots >= SOMEBODY
            roots -= SOMEBODY
        shared = sorted(root for root in roots if not self._sharing.is_private(root))
        self.changes_own |= roots.difference(shared)
        if not shared:
            return
        users = [name for name in shared if self.is_users(name)]
        self.overwrites |= dict.fromkeys(users)
        if users:
            why = f"changes {', '.join(users)}"
        elif shared[-1]:
            why = f"changes {shared[-1]}, which may share data with your variables"
        else:
            why = "changes a value that may share data with your variables"
        in_a_cell = "any" in value.kinds and self.objects.with_mutable_cells & value.holds
        if value.kinds <= DATA and users and not in_a_cell:
            self.change_in_memory = self.change_in_memory or why
        else:
            self.ask(why)  # undo may not reach it

    def restyle(self, keys: Value, settings: Value) -> None:
        """The script sets some of matplotlib's `rcParams`."""
        self.restyles = True
        self.require_data(settings, "styles charts with")
        if not keys.only("text") or not all(map(CHART_STYLE.fullmatch, keys.texts or {""})):
            self.ask("changes a matplotlib setting that is not known to be only style")

    def container(self, kind: str, origin: Hashable, item: Value, key: Value = NOTHING) -> Value:
        site = Site(origin)
        self.heap.add((site, "item"), item)
        self.heap.add((site, "key"), key)
        return Value(frozenset({kind}), sites=frozenset({site}))

    def tuple_of(self, origin: Hashable, items: Sequence[Value]) -> Value:
        site = Site(origin, len(items))
        for place, item in enumerate(items):
            self.heap.add((site, place), item)
        return Value(frozenset({"tuple"}), sites=frozenset({site}))

    def contents(self, value: Value, place: int | None = None) -> Value:
        """The items of a container, or the values of a mapping."""
        found = []
        for site in value.sites:
            if not site.length:
                found += [self.heap.read((site, "item")), self._stored_blindly(site)]
            elif place is not None and -site.length <= place < site.length:
                found.append(self.heap.read((site, place % site.length)))
            else:
                found += [self.heap.read((site, each)) for each in range(site.length)]
        return join(found)

    def keys(self, value: Value) -> Value:
        if not value.kinds & MAPPINGS:
            return NOTHING
        found = [self.heap.read((site, "key")) for site in value.sites]
        return join([*found, *map(self._stored_blindly, value.sites)])

    def _stored_blindly(self, site: Site) -> Value:
        stored = self.heap.read(STORED_BLINDLY)
        if stored is NOTHING:
            return stored
        is_real = isinstance(site.origin, int)
        loose = self.heap.read((site, "loose")).kinds or (
            is_real and self.heap.read(REAL_CELLS).kinds
        )
        return stored if loose else NOTHING

    def let_loose(self, value: Value) -> None:
        for site in value.sites:
            self.heap.add((site, "loose"), of("any"))

    def element(self, value: Value, place: int | None = None) -> Value:
        """What iterating gives."""
        inside = NOTHING if value.kinds <= MAPPINGS else self.contents(value, place)
        return join((self.keys(value), inside, self.piece(value)))

    def piece(self, value: Value, copied: bool = False) -> Value:
        """An item or a slice of anything but a container whose contents are followed."""
        kinds = value.kinds - CONTAINERS
        found = []
        for kind in kinds - DATA:
            if item := self.allowed.attributes(f"<{kind}>").get("__iter__"):
                found.append(Value(frozenset(item.result.split("|"))))
            else:
                found.append(of(kind, value.roots))
        if kinds & {"module", "function"}:
            return self.ask("takes an item of a module or a function")
        if kinds & ATOMS:
            found.append(Value(ATOMS))
        if kinds := kinds & DATA - ATOMS:
            holds = value.holds | self.heap.read(STORED_ANYWHERE).holds
            detached = copied or (self.copies_on_write and kinds <= PANDAS)
            roots = NONE if detached else value.roots
            if kinds == {"frame"}:
                found.append(of("frame" if copied else "pandas", roots, holds))
            else:
                found.append(of("any", roots | holds, holds))
        return join(found)

    def store(self, target: Value, item: Value, key: Value = NOTHING) -> None:
        """The script puts something into a value, which `change` has been told of."""
        for site in target.sites:
            self.heap.add((site, "item"), item)
            self.heap.add((site, "key"), key)
        if target.kinds <= CONTAINERS:
            return
        self.require_data(item, "stores")
        self.require_data(key, "stores")
        if "any" in target.kinds:
            self.heap.add(STORED_BLINDLY, join((item, key)))
        owners = self.held_by(item)
        if not target.only("frame"):  # a frame copies a new column
            owners |= item.roots
        self.note_stored(owners)

    def note_stored(self, owners: Names) -> None:
        """Something of these variables may now be in a cell of any table or array."""
        if owners:
            self.heap.add(STORED_ANYWHERE, of("any", holds=owners))

    def within(self, value: Value) -> Iterator[Value]:
        """The value, and all that is inside it at any depth."""
        pending = [value]
        seen: set[Site] = set()
        while pending:
            yield (value := pending.pop())
            if unseen := value.sites - seen:
                seen |= unseen
                container = value._replace(sites=unseen)
                pending += [self.contents(container), self.keys(container)]

    def held_by(self, *values: Value) -> Names:
        """The variables that something inside these values may belong to."""
        owners: set[str] = set()
        for value in values:
            for depth, inner in enumerate(self.within(value)):
                # A library may keep a whole container as one cell.
                owners |= inner.holds | inner.roots if depth or inner.sites else inner.holds
                if inner.kinds & DATA - CONTAINERS - ATOMS:
                    owners |= self.heap.read(STORED_ANYWHERE).holds
        return frozenset(owners)

    def require_data(self, value: Value, verb: str, accepts: Names = NONE) -> None:
        """The value goes where it is no longer followed."""
        for inner in self.within(value):
            self.let_loose(inner)
            if others := inner.kinds - DATA - accepts:
                self.ask(f"{verb} {_a(min(others))} where it cannot be checked")
            # A library may refit an estimator, draw from a generator, or look up a missing key.
            if inner.kinds & {"estimator", "generator", "defaultdict"}:
                self.change(inner)

    def may_refuse_to_copy(self, value: Value) -> bool:
        """pandas 2.2 hands numpy 2 its own memory, even where numpy asked for a copy."""
        return not self.copies_on_write and bool(value.kinds & (PANDAS | {"any"}))

    def borrowed(self, sources: Iterable[Value]) -> Value:
        """Data that may be, or be part of, any of these or whatever they were made from."""
        sources = list(sources)
        holds = self.held_by(*sources)
        return of("any", SOMEBODY.union(holds, *(source.roots for source in sources)), holds)


def _a(kind: str) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
