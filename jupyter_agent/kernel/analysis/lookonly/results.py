"""What an allowed call or attribute gives, from the outcome that its entry states."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from jupyter_agent.kernel.analysis.lookonly.allowlist import Entry
from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MAPPINGS,
    NO_RESULT,
    NONE,
    NOTHING,
    PANDAS,
    SCALAR,
    SOMEBODY,
    TEXT,
    Arguments,
    Names,
    Value,
    join,
    literal,
    of,
)

BECOME_CELLS = frozenset({"fill_value", "fillvalue", "initial", "default"})  # even if a table
LISTS_OF = {"words": "text", "paths": "path", "frames": "frame"}
TERM_SEPARATOR = re.compile(r" *[+*:] *")


class Use(NamedTuple):
    """One call or attribute access."""

    origin: Hashable
    receiver: Value | None
    arguments: Arguments = Arguments()
    returned: Value = NOTHING  # by the functions that it was given

    @property
    def inputs(self) -> list[Value]:
        given = [*self.arguments.positional, *(value for _, value in self.arguments.keywords)]
        return [self.receiver, *given] if self.receiver else given


def result_of(analysis: Analysis, entry: Entry, use: Use) -> Value:
    if entry.ownership == "follows":
        return _followed(analysis, entry, use)
    if entry.result == "cursor" and use.receiver:
        return of(min(use.receiver.kinds), holds=use.receiver.roots | use.receiver.holds)
    if shaped := _shaped_by_arguments(analysis, entry, use):
        return shaped
    if "," in entry.result:
        places = [_made(analysis, entry, kind, use) for kind in entry.result.split(",")]
        return analysis.tuple_of((use.origin, entry), places)
    return join([_made(analysis, entry, kind, use) for kind in entry.result.split("|")])


def _shaped_by_arguments(analysis: Analysis, entry: Entry, use: Use) -> Value | None:
    """Readers that give several tables, or plain values, when they are asked to."""
    positional, named = use.arguments.positional, dict(use.arguments.keywords)
    if "chunks" in entry.flags and named.get("chunksize", NO_RESULT) != NO_RESULT:
        return of("chunks")
    if "values" in entry.flags and named.get("values_only") == literal(True):
        return _made(analysis, entry, "list", use)
    if "sheets" in entry.flags:
        sheet = [*positional[0 if use.receiver else 1 :], named.get("sheet_name", literal(0))][0]
        if not (sheet.only("text") or (sheet.texts and "None" not in sheet.texts)):
            several = analysis.container("dict", (use.origin, "sheets"), of("frame"), TEXT)
            return several if sheet == NO_RESULT or sheet.only("list") else of("any")
    return None


def _made(analysis: Analysis, entry: Entry, kind: str, use: Use) -> Value:
    if kind in ATOMS:
        return of(kind)
    if kind in LISTS_OF:
        return analysis.container("list", (use.origin, kind), of(LISTS_OF[kind]))
    inputs = use.inputs
    first = inputs[0] if inputs else NOTHING
    if kind == "same":
        kind = "frame" if first.only("frame") else "pandas" if first.kinds <= PANDAS else "any"
    holds = analysis.held_by(*inputs, use.returned) | use.returned.roots
    for name, value in use.arguments.keywords:
        holds |= value.roots if name in BECOME_CELLS or not value.kinds <= PANDAS else NONE
    roots = _roots(analysis, entry, kind, use)
    if kind in CONTAINERS:
        item = of("any", roots | holds, holds)
        return analysis.container(
            kind, (use.origin, kind), item, item if kind == "dict" else NOTHING
        )
    return of(kind, roots | holds if kind == "any" else roots, holds)


def _roots(analysis: Analysis, entry: Entry, kind: str, use: Use) -> Names:
    if entry.ownership == "copied" and any(map(analysis.may_refuse_to_copy, use.inputs)):
        return analysis.borrowed(use.inputs).roots
    if entry.ownership in ("fresh", "copied"):
        return NONE
    if entry.ownership == "part":
        return analysis.borrowed(use.inputs).roots
    if entry.ownership == "alias":
        return use.receiver.roots if use.receiver else NONE
    if kind in PANDAS and analysis.copies_on_write:
        return NONE
    sources = use.inputs if use.receiver or not use.arguments.positional else use.inputs[:1]
    if kind in PANDAS:
        return NONE.union(*(each.roots for each in sources if not each.kinds <= CONTAINERS))
    # Outside pandas, nothing tells a lazily copied table that its memory is being written to.
    tables = PANDAS | {"polars"} if use.receiver else PANDAS | {"polars", "any"}
    exposed = SOMEBODY if any(source.kinds & tables for source in sources) else NONE
    return exposed.union(*(source.roots for source in sources))


def _followed(analysis: Analysis, entry: Entry, use: Use) -> Value:
    """Python's own containers, whose items keep their identity."""
    result, origin = entry.result, (use.origin, entry.result)
    places = enumerate(use.arguments.positional)
    given = [value for place, value in places if entry.role_at(place) not in ("each", "factory")]
    if use.arguments.starred:
        given = [join(given)]
    subject = use.receiver or join(given)
    stored = join((analysis.contents(subject), analysis.piece(subject)))
    match result:
        case "clause":  # SQL, wrapped by SQLAlchemy
            return of("clause")._replace(texts=subject.texts if subject.only("text") else None)
        case "list" | "set" | "tuple":
            sources = [subject, *given]
            return analysis.container(result, origin, join(map(analysis.element, sources)))
        case "values":
            return analysis.container("list", origin, stored)
        case "pairs":
            pair = analysis.tuple_of(origin, [analysis.element(subject), stored])
            return analysis.container("list", origin, pair)
        case "enumerate":
            pair = analysis.tuple_of(origin, [SCALAR, analysis.element(subject)])
            return analysis.container("list", origin, pair)
        case "zip" if not use.arguments.starred:
            row = analysis.tuple_of(origin, [analysis.element(value) for value in given])
            return analysis.container("list", origin, row)
        case "zip" | "rows":
            row = analysis.container("tuple", (origin, "row"), analysis.element(subject))
            return analysis.container("list", origin, row)
        case "element":  # or one of the arguments, as in max(a, b)
            several = len(given) > 1 or use.arguments.starred
            defaults = [value for name, value in use.arguments.keywords if name == "default"]
            return join([analysis.element(subject), *(given if several else ()), *defaults])
        case "stored":  # or the default
            return join([stored, NO_RESULT, *given[1:]])
        case "mapped":
            return analysis.container("list", origin, use.returned)
        case "joined":
            return _joined(analysis, subject, join(given))
        case "copy":
            copy = analysis.container(
                "list", origin, analysis.contents(subject), analysis.keys(subject)
            )
            unfollowed = (
                of("any", subject.holds, subject.holds) if "any" in subject.kinds else NOTHING
            )
            return (
                join((copy._replace(kinds=subject.kinds & CONTAINERS), unfollowed))
                if subject.sites
                else unfollowed
            )
    keys, items = entries_of(analysis, join(given))
    named = use.arguments.keywords
    keys = join([keys, *(literal(name) for name, _ in named)])
    if result == "counter":
        return analysis.container(
            "dict",
            origin,
            join((SCALAR, stored)) if subject.kinds & MAPPINGS else SCALAR,
            join((keys, analysis.element(subject))),
        )
    items = join([items, use.returned, *(value for _, value in named)])
    return analysis.container(result, origin, items, keys)


def entries_of(analysis: Analysis, source: Value) -> tuple[Value, Value]:
    """The keys and the values that `dict(source)` would have."""
    keys, items = [analysis.keys(source)], []
    if source.kinds & MAPPINGS:
        items.append(analysis.contents(source))
    if not source.kinds <= MAPPINGS:
        pair = analysis.element(source)
        keys.append(analysis.element(pair, 0))
        items.append(analysis.element(pair, 1))
    if source.kinds & DATA - CONTAINERS:
        keys.append(analysis.piece(source))
        items.append(analysis.piece(source))
    return join(keys), join(items)


def _joined(analysis: Analysis, separator: Value, pieces: Value) -> Value:
    """`" + ".join(columns)`: names between operators are as harmless in one order as another."""
    names, between = analysis.element(pieces).texts, separator.texts
    if (
        names
        and between
        and all(map(str.isidentifier, names))
        and all(map(TERM_SEPARATOR.fullmatch, between))
    ):
        # The brackets keep a check from passing where the text around would extend a name.
        return literal(f"(0 + {' + '.join(sorted(names))})")
    return TEXT
