"""The objects that code can reach in a namespace, through the user's functions too.

Code reaches the names that it reads, what those hold, and the globals of the user's functions
among them. `globals()`, `exec`, `eval`, `%run` and unknown magics reach everything.
"""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from types import CodeType
from typing import Any

from jupyter_agent.kernel.analysis.reading import read_source
from jupyter_agent.kernel.analysis.usage import (
    ANY_ARGUMENT,
    RAW,
    Touch,
    Usage,
    read_function,
)
from jupyter_agent.kernel.snapshots.state import State


def survey(
    python: str, namespace: dict[str, Any], hidden: Callable[[str], bool]
) -> tuple[Usage, dict[str, State]]:
    """What the code does, and a state, not yet kept, for each variable that it can read."""
    written = read_source(python)
    dynamic = written.dynamic and not written.by_magic
    usage = replace(written, touches=dict(written.touches), dynamic=dynamic)
    raw_writes = usage.writes_raw_memory
    states = _follow(usage, namespace, hidden, raw_writes)
    if usage.writes_raw_memory and not raw_writes:  # one of the user's functions does
        states = _follow(usage, namespace, hidden, True)
    if usage.by_magic:
        others = [name for name in list(namespace) if name not in states and not hidden(name)]
        states |= _states_of(others, namespace, usage.writes_raw_memory)
    return usage, states


def survey_changes(
    python: str, namespace: dict[str, Any], hidden: Callable[[str], bool], changed: Set[str]
) -> tuple[Usage, dict[str, State]]:
    """The same for code that is known to change just these, even where no write shows."""
    usage, _ = survey(python, namespace, hidden)
    seen = {name: how for name, how in usage.touches.items() if how & Touch.ALL_WRITES}
    usage.touches = {name: seen.get(name, Touch.ALL) for name in changed}
    return usage, _states_of(changed, namespace)


def with_functions(python: str, states: Iterable[State]) -> str:
    """The code and the names in the functions that it reaches, for receipts to look for a sort."""
    pending = list({function.__code__ for state in set(states) for function in state.functions})
    names: set[str] = set()
    while pending:
        code = pending.pop()
        pending += [each for each in code.co_consts if isinstance(each, CodeType)]
        keywords = (word for each in code.co_consts if type(each) is tuple for word in each)
        names.update(code.co_names, (word for word in keywords if word == "ignore_index"))
    return "\n".join([python, *(f"{name}()" for name in sorted(names))])


def _states_of(
    names: Iterable[str], namespace: dict[str, Any], raw_writes: bool = False
) -> dict[str, State]:
    values = {name: namespace[name] for name in names if name in namespace}
    distinct = {id(value): value for value in values.values()}
    states = {at: State([value], namespace, raw_writes) for at, value in distinct.items()}
    return {name: states[id(value)] for name, value in values.items()}


def _follow(
    usage: Usage, namespace: dict[str, Any], hidden: Callable[[str], bool], raw_writes: bool
) -> dict[str, State]:
    states: dict[str, State] = {}
    by_object: dict[int, State] = {}
    arguments = [name for name, how in usage.touches.items() if how & Touch.CALLS_INSIDE]
    followed: set[CodeType] = set()
    met: set[str] = set()
    pending = list(usage.reads)
    while pending or (usage.dynamic and (pending := [n for n in list(namespace) if n not in met])):
        name = pending.pop()
        if name in met or name not in namespace:
            met.add(name)
            continue
        met.add(name)
        if hidden(name):  # `_` and `Out[3]` may be any variable under another name
            usage.dynamic |= bool(usage.touches.get(name, Touch.NONE) & Touch.ALL_WRITES)
            continue
        value = namespace[name]
        if id(value) not in by_object:
            by_object[id(value)] = State([value], namespace, raw_writes)
        state = states[name] = by_object[id(value)]
        usage.dynamic |= state.opens_namespace
        for code in {function.__code__ for function in state.functions} - followed:
            followed.add(code)
            inner = read_function(code)
            pending += inner.reads
            usage.dynamic |= inner.dynamic
            usage.touch(RAW, inner.touches.get(RAW, Touch.NONE))
            for other in (*inner.reads, *arguments, name):
                usage.touch(other, inner.touches[ANY_ARGUMENT])
    if usage.dynamic:
        for name in states:
            usage.touch(name, Touch.ALL)
    return states
