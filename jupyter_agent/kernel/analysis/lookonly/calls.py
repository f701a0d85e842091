"""Checking a call of a library against its entries in the allow-list."""

import os
import re
import sys
from collections.abc import Hashable, Iterator
from typing import Protocol

from jupyter_agent.kernel.analysis.lookonly.allowlist import Entry
from jupyter_agent.kernel.analysis.lookonly.analysis import Analysis
from jupyter_agent.kernel.analysis.lookonly.results import Use, entries_of, result_of
from jupyter_agent.kernel.analysis.lookonly.sources import AT_ONCE, SOURCE_ROLES, Sources
from jupyter_agent.kernel.analysis.lookonly.strings import is_plain_template
from jupyter_agent.kernel.analysis.lookonly.values import (
    ATOMS,
    CONTAINERS,
    DATA,
    MAPPINGS,
    NO_RESULT,
    NOTHING,
    SCALAR,
    UNKNOWN,
    Arguments,
    Library,
    Value,
    join,
    literal,
    of,
)

DISPLAY_OPTION = re.compile(r"display\.\w+")  # pandas reads the name as a pattern
# Text that IPython, the browser or matplotlib would fetch. "(0" stands for text that is computed.
FETCHES = {"markup": re.compile(r"^http|^\(0|<|!\["), "style": re.compile(r"[^\w-]")}
CALLBACK_ARITY = {"call": 1, "call2": 2}


class Evaluator(Protocol):
    def call_back(self, function: Value, arguments: Arguments, origin: Hashable) -> Value:
        """Check a function that a library will call, at once or at any later time."""

    def check_code(self, text: str, language: str) -> None:
        """Check a query or a formula."""

    def is_defined(self, name: str) -> bool: ...

    def variable_in_text(self, name: str) -> Value:
        """What a library finds when it looks for that name in its caller's frame."""


def has_open_figures() -> bool:
    registry = sys.modules.get("matplotlib._pylab_helpers")
    return bool(registry and registry.Gcf.figs)


class LibraryCall:
    """One call. Where the receiver's kind is in doubt, every entry that it may be must hold."""

    def __init__(
        self,
        analysis: Analysis,
        evaluator: Evaluator,
        callee: Library,
        arguments: Arguments,
        origin: Hashable,
    ) -> None:
        self._analysis = analysis
        self._evaluator = evaluator
        self._name, self._entries, self._receiver = callee
        self._arguments = arguments
        self._origin = origin
        self._use = Use(origin, callee.receiver, arguments)
        self._returned: list[Value] = []
        self._sources = Sources(analysis, evaluator, callee, arguments, origin)

    def check(self) -> Value:
        for entry in self._entries:
            self._check_flags(entry)
            self._sources.guard(entry)
        for roles, value in self._roles():
            # A role that checks more than plain data stands for the entries that expect data.
            for role in roles - {"data"} or roles:
                self._check(role, value)
        use = Use(self._origin, self._receiver, self._arguments, join(self._returned))
        return join([result_of(self._analysis, entry, use) for entry in self._entries])

    def _ask(self, why: str) -> None:
        self._analysis.ask(why)

    def _check_flags(self, entry: Entry) -> None:
        analysis, receiver = self._analysis, self._receiver or NOTHING
        if "refused" in entry.flags:
            self._ask(f"calls {self._name}, which may do more than read")
        if "changes" in entry.flags:
            analysis.change(receiver)
        if "template" in entry.flags and not (
            receiver.texts is not None and all(map(is_plain_template, receiver.texts))
        ):
            self._ask("formats with a template that cannot be checked")
        if (
            receiver.sites
            and entry.ownership != "follows"
            and entry.result not in ("scalar", "text")
        ):
            analysis.require_data(receiver, f"gives {self._name}")
        analysis.restyles |= "styles" in entry.flags
        if "opens" in entry.flags:
            analysis.has_own_figure = True
        draws = entry.table.draws or "draws" in entry.flags
        if (
            draws
            and ("closes" in entry.flags or not analysis.has_own_figure)
            and has_open_figures()
        ):
            self._ask("may change a figure that you have open")

    def _roles(self) -> Iterator[tuple[set[str], Value]]:
        positional, keywords, starred, _ = self._arguments
        if starred and any(entry.positional or not entry.rest for entry in self._entries):
            self._ask(f"unpacks arguments into {self._name}")
        words = self._analysis.allowed.words
        writes = self._name in words["files_calls_given_a_target"]
        for place, value in enumerate(positional):
            roles = {entry.role_at(place + entry.lists_receiver) for entry in self._entries}
            if "" in roles and writes and not place:
                self._ask(f"saves data with {self._name}")
            elif "" in roles:
                self._ask(f"gives {self._name} more arguments than are known to be harmless")
                if value.only("array") and not self._receiver:  # most likely an `out`
                    self._analysis.change(value)
            yield roles - {""}, value
        for keyword, value in keywords:
            roles = {entry.role_of(keyword) for entry in self._entries} - {""}
            if "named" in roles and (positional or any(name == "func" for name, _ in keywords)):
                # Beside a function, keywords are passed on to it.
                roles = {entry.table.keywords.get(keyword, "") for entry in self._entries} - {""}
                roles &= {"data"}
            if not roles and writes and keyword in words["targets"]:
                self._ask(f"saves data with {self._name}")
            elif not roles:
                self._ask(f"gives {self._name} the argument {keyword}")
                if keyword == "out":
                    self._analysis.change(value)
            yield roles, value

    def _check(self, role: str, value: Value) -> None:
        analysis, receiver = self._analysis, self._receiver or NOTHING
        match role:
            case "data":
                self._data(value)
            case "show":
                pass
            case "change":
                analysis.change(value)
                self._data(value)
            case "copied":
                analysis.change(value if analysis.may_refuse_to_copy(value) else NOTHING)
                self._data(value)
            case "template":
                self._callbacks(value, 1)
                texts = join((literal(""), value, analysis.contents(value))).texts
                if texts is None or not all(map(is_plain_template, texts)):
                    self._ask("formats with a template that cannot be checked")
            case "inplace":
                if value != literal(False):
                    analysis.change(receiver)
                    analysis.store(receiver, of("any", holds=analysis.held_by(*self._use.inputs)))
            case "false":
                if value != literal(False):
                    self._ask(f"lets {self._name} run code that a file holds")
            case _ if role in SOURCE_ROLES:
                self._sources.check(role, value)
            case "true":
                if value != literal(True):
                    self._ask(f"lets {self._name} share or overwrite its input")
            case "key":
                analysis.store(receiver, NOTHING, value)
            case "value":
                analysis.store(receiver, value)
            case "spread":
                analysis.store(receiver, analysis.element(value))
                if receiver.kinds - {"list", "set"}:
                    keys, items = entries_of(analysis, value)
                    analysis.store(
                        receiver, join((items, SCALAR)), join((keys, analysis.element(value)))
                    )
            case "settings":
                analysis.restyle(analysis.keys(value) if value.only("dict") else UNKNOWN, value)
            case "clone":
                if not value.only("estimator"):
                    self._data(value)
            case "buffer" if value.only("buffer"):  # only a script's own StringIO has this kind
                pass
            case "atom" if value.kinds <= ATOMS:
                pass
            case "sequence" if not value.kinds & MAPPINGS:  # indexing one gives no key
                pass
            case "never" | "buffer" | "atom" | "sequence":
                self._ask(f"gives {self._name} an argument that cannot be checked")
            case "function" if not value.only("function"):
                self._ask(f"gives {self._name} a function that cannot be checked")
            case "function":
                self._callbacks(value, 1)
            case "statistic":  # called with any number of arrays, of which one might be an `out`
                names = {callee.name for callee in value.callees if isinstance(callee, Library)}
                if not names <= analysis.allowed.words["statistics"]:
                    self._ask(f"gives {self._name} a function that cannot be checked")
                self._callbacks(value, 1)
            case "plotter":  # a grid calls it with columns, and with its own keywords
                libraries = [callee for callee in value.callees if isinstance(callee, Library)]
                draws = all(entry.table.draws for each in libraries for entry in each.entries)
                if not (draws and value.only("function") and len(libraries) == len(value.callees)):
                    self._ask(f"gives {self._name} a function that cannot be checked")
            case "traces":  # as a dict, one could be a map or an image
                if not all(v.only("chart", "list", "tuple") for v in analysis.within(value)):
                    self._ask(f"gives {self._name} a trace that cannot be checked")
            case "factory":
                self._returned.append(self._call(value, Arguments()))
            case "each":
                self._each(value)
            case "dispatch" | "named":
                self._dispatch(value, role == "named")
            case _ if role in CALLBACK_ARITY:
                self._callbacks(value, CALLBACK_ARITY[role])
            case _:
                self._text(role, value)

    def _data(self, value: Value) -> None:
        accepts = frozenset.intersection(*(entry.table.accepts for entry in self._entries))
        self._analysis.require_data(value, f"gives {self._name}", accepts)

    def _call(self, function: Value, arguments: Arguments) -> Value:
        for callee in function.callees:  # `pipe` and `apply` pass their keywords on
            if isinstance(callee, Library) and "inplace" in dict(self._arguments.keywords):
                self._analysis.change(callee.receiver or NOTHING)
        is_built_in = all(entry.table.owners == ("builtins",) for entry in self._entries)
        how = AT_ONCE if is_built_in and self._name in ("sorted", "min", "max") else "callback"
        return self._evaluator.call_back(function, arguments, (self._origin, how))

    def _callbacks(self, value: Value, arity: int, may_return_it: bool = True) -> None:
        given = self._analysis.borrowed(self._use.inputs)
        for inner in self._analysis.within(value):
            if may_return_it:
                self._analysis.let_loose(inner)
            if inner.callees:
                returned = self._call(inner, Arguments((given,) * arity, more=given))
                self._data(returned)
                self._returned.append(returned)
            self._data(inner._replace(kinds=inner.kinds - {"function"}, sites=frozenset()))

    def _each(self, function: Value) -> None:
        """A function that gets the items of the other arguments, as in `map` and `sorted`."""
        if not function.callees or function.kinds - {"function", "scalar"}:
            if function != NO_RESULT:
                self._ask(f"gives {self._name} a function that cannot be checked")
            return
        others = [value for value in self._arguments.positional if value is not function]
        items = [self._analysis.element(value) for value in others or [self._receiver or UNKNOWN]]
        if self._name != "map":
            several = len(others) > 1 or self._arguments.starred
            items = [join([*items, *(others if several else ())])]
        self._returned.append(self._call(function, Arguments(tuple(items))))

    def _dispatch(self, value: Value, named: bool) -> None:
        """pandas takes a string here as the name of a method to call."""
        analysis = self._analysis
        if named and value.only("tuple") and all(site.length == 2 for site in value.sites):
            self._data(analysis.contents(value, 0))
            value = analysis.contents(value, 1)
        self._callbacks(value, 1, may_return_it=False)
        pending, seen = [value], set()
        while pending:
            if (inner := pending.pop()) in seen:
                continue
            seen.add(inner)
            if inner.sites:
                pending.append(analysis.contents(inner))
            if inner.kinds & DATA - CONTAINERS - {"scalar"}:
                names = inner.texts
                if names is None or not names <= analysis.allowed.words["aggregations"]:
                    self._ask(f"gives {self._name} the name of a method that may do more than read")

    def _text(self, role: str, value: Value) -> None:
        analysis = self._analysis
        if role == "grid":
            self._data(value)
            known = self._entries[0].table.keywords
            names = analysis.keys(value).texts if value.only("dict") else None
            if names is None or any(known.get(n.rpartition("__")[2]) != "data" for n in names):
                self._ask("searches over settings that are not known to be harmless")
        elif role == "option" and value.only("scalar", "function"):
            self._callbacks(value, 1)
        elif value.texts is None or not value.only("text"):
            self._ask(f"gives {self._name} a {role} that is known only when it runs")
        else:
            for text in sorted(value.texts):
                self._known_text(role, text)

    def _known_text(self, role: str, text: str) -> None:
        if role == "option":
            if not DISPLAY_OPTION.fullmatch(text):
                self._ask("sets an option that is not about display")
        elif role in FETCHES:
            if FETCHES[role].search(text) or os.path.exists(text):  # noqa: PTH110 (any length)
                self._ask(f"gives {self._name} text that may name a file or an address")
        else:
            self._evaluator.check_code(text, role)
