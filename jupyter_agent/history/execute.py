"""Applies one statement to a `State` without running it, for the log and for `Rehearsal`."""

import sys
from collections.abc import Callable
from itertools import count

from jupyter_agent.history import duckdb_queries, natures, outside
from jupyter_agent.history.intent import KNOWN_LIBRARIES, PLAIN_DATA, VIEW_LIBRARIES, Intent
from jupyter_agent.history.natures import Glance
from jupyter_agent.history.recorder import FILE, STREAM_OF
from jupyter_agent.history.refits import forget_last_fit
from jupyter_agent.history.sharing import Group, are_apart, may_contain
from jupyter_agent.history.state import Binding, Content, Execution, Observed, Read, State
from jupyter_agent.kernel.analysis.acts import NOWHERE, Link, Origins, Write

FileLookup = Callable[[str], tuple[int | None, Execution | None]]  # a path's version and writer

CHECK = "jupyter_agent.check"
TAKERS = frozenset({"get", "pop", "setdefault", "next"})
HOLDERS = (natures.BOX, natures.OPAQUE, natures.LAZY, natures.STREAM, natures.FUNCTION)
LIBRARIES = KNOWN_LIBRARIES - {"", "__main__", "builtins", "functools"}
UNSEEN = Glance(0, natures.OPAQUE, "")
UNSEEDED = 0
NEW_OBJECTS = count()


class Executor:
    """The constructor works out the statement's inputs and key. `apply` writes its results."""

    def __init__(
        self, state: State, intent: Intent, execution: Execution, hint: Observed, files: FileLookup
    ) -> None:
        self._state, self._intent, self.execution = state, intent, execution
        if intent.writes:
            forget_last_fit(state, execution, hint)
        self._chance = chance = outside.chance_in(intent)
        chance.draws.update(hint.drew)
        drawn = chance.draws - chance.seeds - chance.restores
        streams = [Read(STREAM_OF + stream) for stream in sorted(drawn | chance.saves)]
        self._query = query = duckdb_queries.use_by(intent, state)
        for read in (*intent.reads, *streams, *map(Read, query.reads)):
            execution.reads[read], makers = state.look(read)
            if makers:
                execution.makers.setdefault(read.name, []).extend(makers)
        found = self._read_files(hint, files) if intent.calls else set()
        if hint.modules:
            self._read_modules(hint, files)
        execution.key = hash((intent.statement.text, *execution.reads.items()))
        if drawn and any(STREAM_OF + stream not in state.names for stream in drawn):
            execution.outside = outside.CHANCE
        else:
            execution.outside = outside.unversioned_input(intent, state, found, query)

    def _read_files(self, hint: Observed, files: FileLookup) -> set[str]:
        """Gives the texts that were found to name a file."""
        found = set()
        for text in outside.files_named(self._intent, self._state, hint.paths):
            if path := hint.paths.get(text):
                version, maker = files(path)
                if version is not None or path in hint.wrote:
                    found.add(text)
                is_read = text in self._query.files or outside.reads_files(self._intent)
                if is_read and path not in hint.wrote:
                    self._read_file(path, version, maker)
        return found

    def _read_modules(self, hint: Observed, files: FileLookup) -> None:
        """Whatever uses something from a module of the user's depends on that module's file."""
        for read in self._intent.reads:
            binding = self._state.names.get(read.name)
            for path in hint.modules.get(binding.library, ()) if binding else ():
                self._read_file(path, *files(path))

    def _read_file(self, path: str, version: int | None, maker: Execution | None) -> None:
        self.execution.reads[Read(FILE + path)] = version
        self.execution.makers[FILE + path] = [maker] if maker else []

    def apply(self, observed: Observed, is_free: Callable[[str], bool] | None = None) -> None:
        """`is_free` is for the agent's code: whether it may take a name for its scratch work."""
        execution, intent, state = self.execution, self._intent, self._state
        uncertain = execution.outside or observed.error
        execution.version = hash((execution.key, observed.nonce)) if uncertain else execution.key
        execution.is_setup = outside.is_setup(intent, state)
        execution.is_check = self._is_check()
        self._observed, self._is_free = observed, is_free
        self._twins: dict[str, int] = {}
        self._glances: dict[str, Glance] = {}
        if not observed.error or observed.partly_ran:
            self._change_objects()
            self._move_streams()
        self._bind_names()
        tables = self._query.writes if not observed.error or observed.partly_ran else ()
        for name in (*(FILE + path for path in observed.wrote), *tables):
            state.put(name, Binding(execution.version, execution, natures.FIXED), execution)
        execution.observed = observed._replace(twins=self._twins, glances=self._glances)

    def _is_check(self) -> bool:
        intent, names = self._intent, self._state.names
        for call in intent.calls:
            if call.dotted.endswith(CHECK) or intent.full_name(call) == CHECK:
                return True
        for name, _ in intent.reads:
            if name in names and names[name].library == CHECK:
                return True
        return intent.statement.imported.startswith("jupyter_agent")

    def _change_objects(self) -> None:
        state, observed = self._state, self._observed
        changes = [
            (name, target, write)
            for name, target, write in self._intent.changes()
            # A snapshot cannot show whether a database changed.
            if name not in observed.unchanged or state.objects[target].nature == natures.CONNECTION
            if not (observed.never_assigned and write and write.is_assignment)
        ]
        for name in sorted(observed.changed & state.names.keys()):
            reached = state.reach(state.names[name].objects, to_write=True)
            changes += [(name, target, None) for target in reached]
        if not changes:
            return
        writes: dict[int, list[Write | None]] = {}
        for name, target, write in changes:
            writes.setdefault(target, []).append(write)
            if name not in self.execution.changed:
                self.execution.changed.append(name)
                self.execution.makers.setdefault(name, [])
        through = {target: name for name, target, _ in changes}
        for target, each in writes.items():
            state.put(target, self._changed(target, through[target], each), self.execution)

    def _changed(self, target: int, name: str, writes: list[Write | None]) -> Content:
        execution, old = self.execution, self._state.objects[target]
        columns = {write.column if write else None for write in writes}
        if None not in columns and self._state.is_table(name):
            made = dict.fromkeys(sorted(map(str, columns)), (execution.version, execution))
            return old._replace(columns={**old.columns, **made})
        execution.makers[name] += [old.maker, *(maker for _, maker in old.columns.values())]
        earlier = tuple((column, version) for column, (version, _) in old.columns.items())
        new = old._replace(
            version=hash((execution.version, old.version, earlier)), maker=execution, columns={}
        )
        if old.nature in PLAIN_DATA and old.library not in ("builtins", "collections"):
            return new  # a frame or an array copies what is stored in it
        stored = NOWHERE.union(*(write.stored for write in writes if write))
        if name not in self._intent.binds:
            stored = self._shared_with(name, stored)
        kept = [each for each in self._held(stored, natures.BOX, "") if each != target]
        functions = tuple(each for each in self._intent.statement.functions if not each.name)
        if not (kept or functions):
            return new
        return new._replace(
            nature=natures.BOX if old.nature == natures.FLAT else old.nature,
            holds=tuple(dict.fromkeys((*old.holds, *kept))),
            functions=old.functions + functions,
        )

    def _move_streams(self) -> None:
        execution, state, chance = self.execution, self._state, self._chance
        for stream in chance.unseeds:
            state.put(STREAM_OF + stream, None, execution)
        for stream in chance.draws | chance.seeds | chance.restores:
            version, name = execution.version, STREAM_OF + stream
            if stream in chance.restores - chance.draws:
                given = (state.names.get(read.name) for read in self._intent.reads)
                version = next((b.version for b in given if b and b.library == name), version)
            if version == UNSEEDED:
                state.put(name, None, execution)
            elif name in state.names or stream in chance.seeds | chance.restores:
                state.put(name, Binding(version, execution, natures.FIXED), execution)

    def _bind_names(self) -> None:
        state, observed, statement = self._state, self._observed, self._intent.statement
        sure = observed.rebound if observed.error else statement.surely_binds | observed.rebound
        maybe = self._intent.binds if not observed.error or observed.partly_ran else set()
        if observed.never_assigned:
            maybe = maybe - statement.binds
        # All at once, since `a, b = b, a` reads both before it binds either.
        bindings = {
            name: binding
            for name in sorted(sure | maybe)
            if (binding := self._binding(name, name in sure)) is not None
        }
        for name, binding in bindings.items():
            state.put(name, binding, self.execution)
        deleted = statement.acts.deletes if statement.text.startswith("del") else ()
        for name in observed.gone.union(() if observed.error else deleted):
            state.put(name, None, self.execution)

    def _binding(self, name: str, is_sure: bool) -> Binding | None:
        state, execution, statement = self._state, self.execution, self._intent.statement
        old, version = state.names.get(name), hash((execution.version, name))
        seen = self._observed.glances.get(name)
        origins = statement.acts.origins.get(name, NOWHERE)
        if not is_sure:
            if (old is None and seen is None) or (old and old.maker.version == execution.version):
                return None
            if old:  # it may have kept its old value
                version, origins = hash((version, old.version)), origins | {(name, Link.SAME)}
                execution.makers.setdefault(name, []).extend(state.look(Read(name))[1])
        scratch = bool(self._is_free and self._is_free(name))
        if statement.imported and statement.binds:
            library = statement.imported.partition(".")[0]
            return Binding(
                version, execution, natures.FIXED, library, (), statement.imported, "", scratch
            )
        if stream := next(iter(self._chance.saves), None):  # it holds a random generator's state
            place = state.version(STREAM_OF + stream) or UNSEEDED
            return Binding(place, execution, natures.FIXED, STREAM_OF + stream)
        seen = seen or (Glance(0, old.nature, old.library, old.path) if old else UNSEEN)
        if seen.nature in (natures.STREAM, natures.OPAQUE):  # a file that is open for writing
            written = (
                text for text, path in self._observed.paths.items() if path in self._observed.wrote
            )
            seen = seen if seen is UNSEEN else seen._replace(path=next(written, seen.path))
        if seen.nature == natures.TABLE and self._makes_empty_frame():
            seen = seen._replace(nature=natures.FLAT)
        self._glances[name] = seen
        library = CHECK if execution.is_check else seen.library
        objects = () if seen.nature == natures.FIXED else self._objects(name, origins, seen)
        return Binding(version, execution, seen.nature, library, objects, "", seen.path, scratch)

    def _makes_empty_frame(self) -> bool:
        """It may have been filled by the time that it was seen."""
        makers = (call for call in self._intent.calls if call.name == "DataFrame")
        return any(not call.arguments and call.keywords.keys() <= {"columns"} for call in makers)

    def _objects(self, name: str, origins: Origins, seen: Glance) -> tuple[int, ...]:
        state, execution, intent = self._state, self.execution, self._intent
        if any(link is Link.RESULT for _, link in origins):
            origins |= {(other, Link.RESULT) for other in intent.through_functions}
        origins = self._shared_with(name, origins)
        sources = [(state.names[n], link) for n, link in sorted(origins) if n in state.names]
        same = [each for source, link in sources if link is Link.SAME for each in source.objects]
        if same and all(link is Link.SAME for _, link in origins):
            return tuple(dict.fromkeys(same))
        inputs = state.reach(each for source, _ in sources for each in source.objects)
        if (twin := self._twin(name, seen, inputs)) is not None:
            self._twins[name] = twin
            return (inputs[twin],)
        new = {s: after for s, (before, after) in execution.writes.items() if before is None}
        made = {
            s: after
            for s, after in new.items()
            if isinstance(s, int) and isinstance(after, Content)
        }
        if same_value := [slot for slot in made if 0 != made[slot].address == seen.address]:
            return tuple(same_value)  # as in `a = b = []`
        own = next(NEW_OBJECTS)
        holds = self._held(origins, seen.nature, seen.library) if seen.nature in HOLDERS else ()
        functions = intent.statement.functions if seen.nature in HOLDERS else ()
        if seen.library in LIBRARIES:
            functions = functions if seen.nature == natures.OPAQUE else ()
        version = hash((execution.version, name))
        content = Content(
            version, execution, seen.nature, seen.library, seen.address, holds, functions
        )
        # Figure and axes, made by one call, change together.
        siblings = [slot for slot in made if made[slot].nature == natures.OPAQUE]
        together = siblings if seen.nature == natures.OPAQUE and seen is not UNSEEN else ()
        state.put(own, content, execution)
        return tuple(dict.fromkeys([own, *same, *together, *self._wholes(origins, seen)]))

    def _shared_with(self, name: str, origins: Origins) -> Origins:
        """Leaves out the variables that were seen to have nothing in common with this one."""
        own = self._observed.groups.get(name)
        return frozenset((n, link) for n, link in origins if not are_apart(own, self._seen(n)))

    def _group(self, source: str) -> Group | None:
        return group if (group := self._seen(source)) and group.is_whole else None

    def _seen(self, source: str) -> Group | None:
        """Of a name that the statement binds, only the new value was seen."""
        return None if source in self._intent.binds else self._observed.groups.get(source)

    def _twin(self, name: str, seen: Glance, inputs: list[int]) -> int | None:
        if (twins := self._observed.twins) is not None:
            return twins[name] if twins.get(name, len(inputs)) < len(inputs) else None
        contents = (self._state.objects[each] for each in inputs)
        alike = (seen.address, seen.nature == natures.TABLE)
        found = (
            n for n, c in enumerate(contents) if (c.address, c.nature == natures.TABLE) == alike
        )
        return next(found, None) if seen.address else None

    def _held(self, origins: Origins, nature: str, library: str) -> tuple[int, ...]:
        """The objects that a new container may hold."""
        state, found = self._state, []
        is_third_party = library in LIBRARIES and library not in sys.stdlib_module_names
        keeps_arguments = nature in (natures.LAZY, natures.STREAM) or library in (
            "__main__", "functools",
        )  # fmt: skip
        for name, link in sorted(origins):
            group = self._group(name)
            for each in state.names[name].objects if name in state.names else ():
                held = state.objects[each].nature
                is_apart = held in PLAIN_DATA or (
                    held == natures.FUNCTION and nature == natures.BOX
                )
                # A library's object, such as a chart, treats a dict of data as it does the data.
                is_apart |= nature == natures.OPAQUE and is_third_party and bool(group)
                if link in (Link.SAME, Link.HOLDS) or keeps_arguments or not is_apart:
                    found.append(each)
        return tuple(dict.fromkeys(found))

    def _wholes(self, origins: Origins, seen: Glance) -> list[int]:
        """The objects that a new value may be a part of, so that changing it changes them."""
        state, found = self._state, []
        only_takes = all(call.name in TAKERS for call in self._intent.calls)
        for name, link in sorted(origins):
            is_ruled_out = seen is not UNSEEN and not may_contain(self._group(name), seen.nature)
            if is_ruled_out or name not in state.names:
                continue
            for each in state.reach(state.names[name].objects, to_write=True):
                whole = state.objects[each]
                may_be_view = seen.nature == natures.VIEW or (
                    seen is UNSEEN and only_takes and whole.library in VIEW_LIBRARIES
                )
                if whole.nature == natures.CONNECTION:
                    is_part = seen.nature == natures.CONNECTION  # a cursor
                elif may_be_view and whole.nature in PLAIN_DATA:
                    is_part = link is not Link.HOLDS and whole.library != "builtins"
                elif whole.nature == natures.OPAQUE and whole.library != "builtins":
                    is_part = link is Link.RESULT and seen.library == whole.library != ""
                else:
                    is_taken = only_takes and whole.library in ("builtins", "collections")
                    is_box = whole.nature in (natures.BOX, natures.OPAQUE)
                    is_part = link is Link.RESULT and (is_taken or is_box)
                found += [each] if is_part else []
        return found
