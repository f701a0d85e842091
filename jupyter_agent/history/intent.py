"""What a statement reads and may change in a given state, through the user's functions too."""

import builtins
import sys
from collections.abc import Iterator
from itertools import filterfalse

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.history import evaluated, natures
from jupyter_agent.history.state import NO_COLUMN, Read, State
from jupyter_agent.kernel.analysis import texts
from jupyter_agent.kernel.analysis.acts import (
    NOWHERE,
    Acts,
    Call,
    Link,
    Origins,
    Write,
    parameter,
    relinked,
)
from jupyter_agent.kernel.analysis.queries import WRITES_DATABASE, changes_connection
from jupyter_agent.kernel.analysis.reading import COPIERS, SEARCHES, VIEWERS
from jupyter_agent.kernel.analysis.statements import Function, Statement
from jupyter_agent.kernel.analysis.usage import QUERIES
from jupyter_agent.kernel.analysis.words import WORD
from jupyter_agent.kernel.objects.adapters import BY_PACKAGE

MOST_CALLS_FOLLOWED = 200
# Their objects change only where code visibly writes to them, as `fit` does.
SETTLED_LIBRARIES = frozenset({"sklearn", "statsmodels", "scipy", "xarray", "dask", "altair"})
# These leave their arguments alone. Any other library's function may change what it is given.
KNOWN_LIBRARIES = sys.stdlib_module_names | SETTLED_LIBRARIES | {
    *("", "__main__", *BY_PACKAGE, "matplotlib"),
    *("seaborn", "plotly", "bokeh", "IPython", "ipywidgets", "tqdm", "duckdb", "_duckdb"),
    *("sqlalchemy", "xgboost", "lightgbm", "catboost", "joblib", "jupyter_agent"),
}  # fmt: skip
ONLY_LOOKS = lazy_regex(rf"{COPIERS.pattern}|{VIEWERS.pattern}|get|index|(?:to|get|is|write)_\w+")
# On a frame, these names of list and set methods give a new frame.
NOT_IN_PLACE = lazy_regex(r"add|sort|reverse|partition|remove|clear|set\w+")
# These change an estimator, but not the lists of columns or values that it was given.
REFITS = lazy_regex(r"(?:partial_)?fit\w*|set_params|set_output")
FRAME_LIBRARIES = frozenset(name for name, each in BY_PACKAGE.items() if each.tables)
VIEW_LIBRARIES = frozenset(name for name, each in BY_PACKAGE.items() if each.slices_are_views)
CHANGES_TABLES = (WRITES_DATABASE - {"commit"}) | {
    *("create", "insert", "update", "delete", "drop", "alter", "attach", "register")
}
# A table in their SQL is never the variable of that name, as it may be in DuckDB's.
BLIND_TO_FRAMES = frozenset({"sqlite3", "psycopg", "psycopg2", "pymysql", "pyspark"})
BUILT_IN = frozenset(vars(builtins))
PLAIN_DATA = (natures.FLAT, natures.TABLE, natures.VIEW, natures.LAZY)


class Intent:
    def __init__(self, state: State, statement: Statement) -> None:
        self._state, self.statement = state, statement
        self.reads: dict[Read, None] = {}
        self.calls: list[Call] = []
        self.writes: list[Write] = []
        self.texts: list[str] = []
        self.binds = set(statement.binds)
        self.dynamic = statement.dynamic and statement.magic != "run"
        self.through_functions: set[str] = set()  # the globals that they read
        self.followed = 0
        self._names: set[str] = set()
        self._own: set[str] = set()  # the names that it, or a function that it calls, gives a value
        self._read(self._names_read(), statement.acts)
        self._follow(statement.acts, {})
        if self.calls and statement.functions:
            self._follow_own_functions()
        if self.calls and (named := self._named_in_texts() - self._own):
            self._read(sorted(named), Acts())
        if self.dynamic:
            words = sorted({*WORD.findall(statement.text)} & state.names.keys() - statement.binds)
            self._read(words, Acts())
            self.writes += [Write(frozenset({(word, Link.PART)})) for word in words]

    def _names_read(self) -> tuple[str, ...]:
        statement = self.statement
        if statement.only_in_sql:
            queries = [call for call in statement.acts.calls if call.name in QUERIES]
            if queries and not statement.functions and not any(map(self._sees_frames, queries)):
                return tuple(name for name in statement.reads if name not in statement.only_in_sql)
        return statement.reads

    def _sees_frames(self, query: Call) -> bool:
        return not self.libraries(query.callee) & BLIND_TO_FRAMES

    def _named_in_texts(self) -> set[str]:
        queries = {c.name for c in self.calls if c.name in QUERIES and self._sees_frames(c)}
        has_formula = any(
            "formula" in call.keywords or self.library_of(call) in texts.FORMULA_LIBRARIES
            for call in self.calls
        )
        if not (queries or has_formula):
            return set()
        held = evaluated.held_texts(self._state, sorted(self._names))
        found = texts.variables_in(self.texts, held, queries, has_formula, self._holds_data)
        return found & self._state.names.keys()

    def _holds_data(self, name: str) -> bool:
        binding = self._state.names.get(name)
        return binding is not None and binding.nature not in (natures.FIXED, natures.FUNCTION)

    def full_name(self, call: Call) -> str:
        """numpy.random.seed, for `np.random.seed(0)`. Empty unless it was imported."""
        root, dot, rest = call.dotted.partition(".")
        binding = self._state.names.get(root)
        return f"{binding.imported}{dot}{rest}" if binding and binding.imported else ""

    def library_of(self, call: Call) -> str:
        for name, link in call.callee:
            if link <= Link.PART and (binding := self._state.names.get(name)):
                return binding.library
        return ""

    def libraries(self, origins: Origins) -> set[str]:
        return {each.library for name, _ in origins if (each := self._state.names.get(name))}

    def changes(self) -> Iterator[tuple[str, int, Write | None]]:
        """Each object that it may change in place, with the name through which it does."""
        objects = self._state.objects
        for write in filterfalse(self._is_to_copy, self.writes):
            for name, target in self._targets(write.target):
                if not self._spares(write.method, name, target):
                    yield name, target, write
            for name, link in write.target if not write.method else ():
                # The rows of an array, in a loop, are views of it.
                binding = self._state.names.get(name)
                if (
                    link is Link.RESULT
                    and binding
                    and binding.library in VIEW_LIBRARIES
                    and not self.followed
                ):
                    yield from ((name, target, write) for target in binding.objects)
        for call in self.calls:
            yield from ((name, target, None) for name, target in self._changed_by(call))
        for name in self._names:
            binding = self._state.names.get(name)
            for target in self._state.reach(binding.objects) if binding else ():
                if objects[target].nature == natures.STREAM:
                    yield name, target, None

    def _is_to_copy(self, write: Write) -> bool:
        """As `df["a"].fillna(0, inplace=True)` is in pandas 3, where it does nothing."""
        state = self._state
        return bool(write.selected_from) and all(
            link is Link.SAME
            and state.is_table(name)
            and (library := BY_PACKAGE.get(state.names[name].library))
            and library.selections_are_copies()
            for name, link in write.selected_from
        )

    def _spares(self, method: str, name: str, target: int) -> bool:
        """Whether this method, called through a variable, leaves one of its objects alone."""
        content, binding = self._state.objects[target], self._state.names[name]
        if binding.library == "sklearn" and REFITS.fullmatch(method):
            made_by = binding.maker.statement.acts.calls
            if method == "fit" and made_by and SEARCHES.fullmatch(made_by[-1].name):
                return target != binding.objects[0]
            return content.nature in PLAIN_DATA and content.library != "sklearn"
        return content.library in FRAME_LIBRARIES and bool(NOT_IN_PLACE.fullmatch(method))

    def _changed_by(self, call: Call) -> Iterator[tuple[str, int]]:
        objects = self._state.objects
        if call.dotted in BUILT_IN and call.dotted not in self._state.names:
            return
        if not ONLY_LOOKS.fullmatch(call.name):
            for name, target in self._targets(call.callee | call.keywords.get("ax", NOWHERE)):
                content = objects[target]
                # A dict is as settled as the estimator through which it is reached.
                is_box = content.library == "builtins"
                library = self._state.names[name].library if is_box else content.library
                if content.nature == natures.OPAQUE and library not in SETTLED_LIBRARIES:
                    yield name, target
        given = NOWHERE.union(*call.arguments, *call.keywords.values())
        if self.library_of(call) not in KNOWN_LIBRARIES and not COPIERS.fullmatch(call.name):
            yield from self._targets(relinked(given, Link.PART))
        if not call.is_method and self.library_of(call) == natures.BOUND:
            reached = self._targets(relinked(call.callee, Link.PART))
            yield from (pair for pair in reached if objects[pair[1]].nature != natures.FUNCTION)
        for name, target in self._targets(call.callee | given):
            if objects[target].nature == natures.CONNECTION and (
                call.name in CHANGES_TABLES or any(map(changes_connection, self.texts))
            ):
                yield name, target

    def _targets(self, origins: Origins) -> Iterator[tuple[str, int]]:
        state = self._state
        for name, link in sorted(origins):
            if (binding := state.names.get(name)) is None or not binding.objects:
                continue
            if link is Link.SAME:
                yield from ((name, each) for each in binding.objects if each in state.objects)
            elif link is Link.PART or (
                link is Link.RESULT and state.objects[binding.objects[0]].nature not in PLAIN_DATA
            ):
                yield from ((name, each) for each in state.reach(binding.objects, to_write=True))

    def _read(self, names: tuple[str, ...] | list[str], acts: Acts) -> None:
        for name in names:
            if name in acts.columns and name not in acts.whole and self._state.is_table(name):
                for column in sorted(acts.columns[name]) or [NO_COLUMN]:
                    self.reads[Read(name, column)] = None
                continue
            self.reads[Read(name)] = None
            if name in self._names:
                continue
            self._names.add(name)
            for content in self._state.contents(name):
                for function in content.functions:
                    self.through_functions.update(function.reads)
                    self._read(function.reads, function.acts)

    def _follow(self, acts: Acts, given: dict[str, Origins]) -> None:
        def actual(origins: Origins) -> Origins:
            if not given:
                return origins
            parts = (relinked(given[n], k) if n in given else {(n, k)} for n, k in origins)
            return NOWHERE.union(*parts)

        self.texts += acts.texts
        self._own |= acts.assigned
        for write in acts.writes:
            if acts is not self.statement.acts:
                write = write._replace(column=None, is_assignment=False)
            target, stored = actual(write.target), actual(write.stored)
            whole = actual(write.selected_from)
            self.writes.append(write._replace(target=target, stored=stored, selected_from=whole))
        for call in acts.calls:
            if given:
                call = call._replace(
                    callee=actual(call.callee),
                    arguments=tuple(map(actual, call.arguments)),
                    keywords={name: actual(each) for name, each in call.keywords.items()},
                )
            self.calls.append(call)
            self._follow_call(call)

    def _follow_call(self, call: Call) -> None:
        for function in self._functions_in(call.callee):
            if function.is_method:
                names = (call.name,) if call.is_method else ("__init__", "__call__")
                if function.name in names:
                    own = NOWHERE if function.name == "__init__" else call.callee
                    self._enter(function, (own, *call.arguments), call.keywords)
            else:
                self._enter(function, call.arguments, call.keywords)
        given = NOWHERE.union(*call.arguments, *call.keywords.values())
        for callback in self._functions_in(given):
            if not callback.is_method:
                items = (
                    call.callee
                    if call.name == "pipe"
                    else relinked(call.callee | given, Link.RESULT)
                )
                self._enter(callback, (items,), {})

    def _follow_own_functions(self) -> None:
        """A lambda, or a function that the statement both defines and calls."""
        called = {call.name for call in self.calls}
        items = frozenset((name, Link.RESULT) for name in self.statement.reads)
        for function in self.statement.functions:
            if not function.name or function.name in called:
                self._read(function.reads, function.acts)
                self._enter(function, (items,) * len(function.parameters), {})

    def _functions_in(self, origins: Origins) -> list[Function]:
        contents = (
            content for name, _ in sorted(origins) for content in self._state.contents(name)
        )
        return [function for content in contents for function in content.functions]

    def _enter(
        self, function: Function, arguments: tuple[Origins, ...], keywords: dict[str, Origins]
    ) -> None:
        if self.followed >= MOST_CALLS_FOLLOWED:
            return
        self.followed += 1
        self.binds |= function.binds
        self._own.update(function.parameters)
        self.dynamic |= function.dynamic
        given = dict.fromkeys(function.parameters, NOWHERE) | keywords
        given |= zip(function.parameters, arguments, strict=False)
        if function.rest:
            others = arguments[function.parameters.index(function.rest) :]
            given[function.rest] = relinked(NOWHERE.union(*others), Link.HOLDS)
        self._follow(function.acts, {parameter(name): each for name, each in given.items()})
