"""A kernel in outline: which version each variable has, and which objects they share.

A version is a hash of a statement and of the versions that it read. So two kernels in which a
variable has the same version hold the same value there, without any value being looked at.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from jupyter_agent.history.natures import CONNECTION, LAZY, TABLE, Glance
from jupyter_agent.history.own_modules import NONE_LOADED, Loaded
from jupyter_agent.history.recorder import NEVER_PUT_BACK, Run
from jupyter_agent.history.sharing import Group
from jupyter_agent.kernel.analysis.statements import Function, Statement

MOST_REACHED = 200  # objects that are followed from one variable
NO_COLUMN = "\0"  # a read of a table's rows alone, as by a statement that sets one column


class Read(NamedTuple):
    name: str
    column: str | None = None


class Binding(NamedTuple):
    version: int
    maker: "Execution"
    nature: str
    library: str = ""
    objects: tuple[int, ...] = ()  # its own first, then any that it may be a part of
    imported: str = ""
    path: str = ""
    scratch: bool = False  # the agent made it, under a name that was not the user's


class Content(NamedTuple):
    """One object as it is now."""

    version: int
    maker: "Execution"
    nature: str
    library: str = ""
    address: int = 0
    holds: tuple[int, ...] = ()
    functions: tuple[Function, ...] = ()
    columns: Mapping[str, tuple[int, "Execution"]] = {}  # those set since `version`


Slot = str | int  # a name or an object
Held = Binding | Content


class Observed(NamedTuple):
    """What was seen of one statement as it ran. It tells what the same one would do in Run All."""

    glances: Mapping[str, Glance] = {}
    rebound: frozenset[str] = frozenset()  # seen to be assigned, though the code does not show it
    gone: frozenset[str] = frozenset()
    changed: frozenset[str] = frozenset()  # in place, though the code does not say so
    unchanged: frozenset[str] = frozenset()  # seen to be unchanged, whatever the code suggests
    drew: frozenset[str] = frozenset()  # random streams
    paths: Mapping[str, str] = {}  # of the files that it names, by the text that does
    wrote: frozenset[str] = frozenset()  # those of them that it wrote
    modules: Loaded = NONE_LOADED  # the user's own, as the kernel had them
    twins: Mapping[str, int] | None = None  # a result that is its nth input, and no new object
    groups: Mapping[str, Group] = {}  # variables in different groups had no object in common
    nonce: int = 0  # stands for what it read from outside the kernel
    error: str = ""
    partly_ran: bool = False  # it failed, but may have done some of its work
    never_assigned: bool = False  # it failed on the way to its own assignment


@dataclass(eq=False, slots=True)
class Execution:
    """One statement as it ran in the kernel, or as it would run in Run All."""

    statement: Statement
    order: int
    run: Run | None = None  # None in a simulated Run All
    cell: str | None = None
    turn: str = ""
    key: int = 0  # the statement and its inputs
    version: int = 0  # equals `key`, unless it read something like the clock
    reads: dict[Read, int | None] = field(default_factory=dict)
    makers: dict[str, list["Execution"]] = field(default_factory=dict)  # of each name read
    writes: dict[Slot, tuple[Held | None, Held | None]] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)  # the names through which it wrote in place
    outside: str = ""  # what it read that we cannot track, such as the clock
    is_setup: bool = False  # it changed the process, which later code may rely on
    is_check: bool = False  # it only calls `check()`, or looks at what that gave
    asked: tuple[str, ...] = ()  # the turns that ran inside it, which the log has before it
    observed: Observed = field(default_factory=Observed)

    @property
    def names(self) -> list[str]:
        """The variables that it bound, deleted or changed."""
        bound = (slot for slot in self.writes if isinstance(slot, str))
        return [name for name in dict.fromkeys([*bound, *self.changed]) if is_variable(name)]

    @property
    def databases(self) -> list[Slot]:
        """The connections through which it wrote."""
        return [
            slot
            for slot, (before, _) in self.writes.items()
            if isinstance(before, Content) and before.nature == CONNECTION
        ]

    @property
    def inputs(self) -> list["Execution"]:
        return [maker for makers in self.makers.values() for maker in makers]


def is_variable(name: str) -> bool:
    return ":" not in name


def ancestry(executions: Iterable[Execution]) -> set[Execution]:
    """These, and all that they took their inputs from."""
    found = set(pending := list(executions))
    while pending:
        fresh = set(pending.pop().inputs) - found
        found |= fresh
        pending += fresh
    return found


class State:
    def __init__(self) -> None:
        self.names: dict[str, Binding] = {}
        self.objects: dict[int, Content] = {}

    def put(self, slot: Slot, held: Held | None, by: Execution | None = None) -> None:
        table: dict[Slot, Held] = self.names if isinstance(slot, str) else self.objects  # type: ignore[assignment]
        if by:
            by.writes[slot] = by.writes.get(slot, (table.get(slot),))[0], held
        if held is None:
            table.pop(slot, None)
        else:
            table[slot] = held

    def get(self, slot: Slot) -> Held | None:
        return self.names.get(slot) if isinstance(slot, str) else self.objects.get(slot)

    def reach(self, objects: Iterable[int], to_write: bool = False) -> list[int]:
        """These objects and all that they hold."""
        found = [each for each in dict.fromkeys(objects) if each in self.objects]
        for each in found:
            content = self.objects[each]
            if content.holds and len(found) < MOST_REACHED:
                holds = () if to_write and content.nature == LAZY else content.holds
                found += [one for one in holds if one not in found and one in self.objects]
        return found

    def contents(self, name: str) -> list[Content]:
        if (binding := self.names.get(name)) is None or not binding.objects:
            return []
        own = self.objects[binding.objects[0]]
        if len(binding.objects) == 1 and not own.holds:  # most are so, and this is asked often
            return [own]
        return [self.objects[each] for each in self.reach(binding.objects)]

    def is_table(self, name: str) -> bool:
        binding = self.names.get(name)
        own = (
            self.objects.get(binding.objects[0]) if binding and len(binding.objects) == 1 else None
        )
        return own is not None and own.nature == TABLE

    def look(self, read: Read) -> tuple[int | None, list[Execution]]:
        """The version that a read gets, and the executions that made it."""
        if (binding := self.names.get(read.name)) is None:
            return None, []
        if not binding.objects:
            return binding.version, [binding.maker]
        versions: list[object] = [binding.version]
        makers = [binding.maker]
        for content in self.contents(read.name):
            versions.append(content.version)
            makers.append(content.maker)
            for column, (version, maker) in content.columns.items():
                if read.column in (None, column):
                    versions.append((column, version))
                    makers.append(maker)
        return hash(tuple(versions)), makers

    def version(self, name: str) -> int | None:
        return self.look(Read(name))[0]

    def revert(
        self, execution: Execution, left: frozenset[Slot] = frozenset(),
        forced: frozenset[Slot] = frozenset(),
    ) -> None:  # fmt: skip
        """Put back what it wrote, where nothing has written since or `forced` says so."""
        for slot, (before, after) in execution.writes.items():
            stays = isinstance(slot, str) and slot.startswith(NEVER_PUT_BACK)
            if not stays and slot not in left and (self.get(slot) is after or slot in forced):
                is_new_object = isinstance(slot, int) and before is None
                if not is_new_object:  # a later variable may still hold that
                    self.put(slot, before)
