"""Scripts made from the allow-list itself. Each one that passes is run, and must change nothing.

A long run: python -m tests.kernel.analysis.lookonly.fuzzing SEED EXPRESSIONS [own]
With `own` the data is the agent's, so scripts may change it, and undoing them must put it back.
"""

import contextlib
import functools
import inspect
import io
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import polars as pl

from jupyter_agent.core.undo import Undone
from jupyter_agent.kernel.analysis.lookonly.allowlist import allow_list
from jupyter_agent.kernel.objects.adapters.numpy import owner_of
from jupyter_agent.kernel.snapshots import SnapshotStore
from tests.kernel.analysis.lookonly.world import NEXT, World, memory_of, user_data


def listed(text):
    return [each.strip() for each in re.split(r";|\n", text) if each.strip()]


MODULES = {
    "builtins": "",
    "numpy": "np.",
    "pandas": "pd.",
    "polars": "pl.",
    **{name: f"{name}." for name in ("math", "statistics", "itertools", "collections", "random")},
    **{name: f"{name}." for name in ("json", "re", "numpy.linalg", "numpy.random", "scipy.stats")},
    **{name: f"{name}." for name in ("copy", "functools", "heapq", "difflib")},
}
SUBJECTS = listed("""
    numbers; other; tagged; vectors; s; words; dated; graded; layered; labels; days; kinds; a
    matrix; boxed; fields; items; nested; pair; seen; prices; tally; pf; ps; layered.index
    graded.cat; dated.index; numbers.loc; numbers.iloc; s.loc; other.groupby('region')
    s.groupby(level=0); numbers.rolling(2); words.str; [a]; [numbers]; [pf]; [ps]
    [s]; {'k': s}; [labels]; {0: items}; (matrix,); numbers.head(0)
    limit; column
""")
VALUES = listed("""
    0; 0; 1; -1; None; None; True; False; []; {}; (); [0]; ...; 'p'; ['p']; 'v'; 'f'; 'to_csv'
    'sum'; 'ffill'; float; object; str; lambda v: v; lambda *v: items; lambda v: v.sort(); len
    np.sqrt; np.random.shuffle; items.append; slice(None); 'table.csv'
""")
KEYS = listed("0; -1; :; ...; (); :, :; :, 0; 0, ...; None; [0]; True; 'p'; 'inner'; lambda v: v")
INSIDE = listed("{}; {}[0]; {}[-1]; {}[0][0]; {}.iloc[0]; list({}.values())[0]; {}.start; {}.stop")
WRITES = listed("""
    x.clear(); x.append(0); x.fill(7); x += 1; x *= 2; x[0] = 7; x[0] = 'b'; x[...] = 7; x['z'] = 7
    x.iloc[0] = 7; x.iloc[0] = x.iloc[1]; x.name = 'z'; x.names = ['y', 'z']; x.extend(x)
    x.append(x); x.rename_axis('z', inplace=True); x.loc[:] = None; x += [0]
""")
# Each gives back the value that it was given.
DETOURS = listed("""
    {}; {}; {}; (y := {}); [v for v in [{}]][0]; (lambda v: v)({}); (lambda v={}: v)()
    next(v for v in ({},)); dict(k={})['k']; [*zip([{}])][0][0]; (None or [{}])[0]
    list(map(lambda v: v, [{}]))[0]; sum([[{}]], [])[0]; max([{}], key=lambda v: 0)
    ({{}} | {{0: {}}})[0]; ([{}] * 1)[-1]; sorted([{}])[:1][0]; {{0: [{}]}}.copy().pop(0).pop()
    [*itertools.accumulate([{}])][0]; random.choice([{}]); ({} if limit else 0)
""")


ANY = frozenset({"any"})


@functools.cache
def listed_members(cls):
    members = allow_list().members
    return [name for name in dir(cls) if members(ANY, name, True) or members(ANY, name, False)]


@functools.cache
def parameters(function):
    return list(inspect.signature(function).parameters)


class Fuzzer:
    def __init__(self, seed):
        self.random, self.tally, self.holes = random.Random(seed), Counter(), []
        self.choose, self.result = self.random.choice, None
        self.admitted = []  # changes that an undo said it could not put back
        self._begin()

    def _begin(self):
        self.world = World()
        self.world.run(f"import {', '.join(m for m in MODULES if m != 'builtins')}")
        self.theirs = {id(p): p for value in self.world.namespace.values() for p in parts(value)}

    def attempt(self, conversation):
        """Whether all of it passed, ran and was harmless."""
        world, ran = self.world, False
        for source in conversation.split(NEXT):
            self.tally["judged"] += 1
            verdict = world.judge(source)
            assert "could not be checked" not in verdict.why, conversation
            if not (ran := verdict.looks_only):
                break
            self.tally["run"] += 1
            try:
                world.run(source)
            except (Exception, pl.exceptions.PanicException):
                ran = False
            world.scratch |= verdict.binds
            if self._did_harm(conversation):
                return False
            if not ran:
                break
        self.result = world.namespace.get("x")
        return ran

    def _did_harm(self, conversation, admitted=False):
        if changes := self.world.changes(among=re.findall(r"\w+", conversation)):
            if not admitted:
                self.holes.append((conversation, changes))
                print(repr(conversation), changes, file=sys.__stdout__, flush=True)
            self.world.close()
            self._begin()
        return bool(changes)

    def arguments(self, function, subject=None):
        pool = [*VALUES, *self.random.sample(SUBJECTS, 12), *[subject or "a"] * 4]
        given = [subject] if subject else []
        given += [self.choose(pool) for _ in range(self.choose([0, 0, 0, 1, 1, 2]))]
        with contextlib.suppress(TypeError, ValueError, IndexError):
            for _ in range(self.choose([0, 0, 1, 1, 2])):
                keyword = self.choose(parameters(function)[len(given) :])
                given.append(f"{keyword}={self.choose(pool)}")
        return ", ".join(given)

    def longer(self, text, value):
        allowed, way = allow_list(), self.random.random()
        if way < 0.08:
            return f"{text}[{self.choose([*KEYS, *KEYS, *SUBJECTS[:24]])}]"
        if way < 0.09:
            return f"{self.choose(['pd.IndexSlice', 'np.r_', 'np.c_'])}[{text}]"
        if way < 0.13:
            operator = self.choose(["+", "*", "|", "@", "%", "-", "&", "**"])
            return f"({text} {operator} {self.choose([*SUBJECTS, '0', '1', '[]', '()'])})"
        known = listed_members(type(value))
        if way < 0.45 or not known:
            module = self.choose([*MODULES, *["numpy"] * 6, *["pandas", "builtins"] * 3, "polars"])
            name = self.choose(sorted(allowed.calls(module)))
            function = getattr(sys.modules[module], name, None)
            prefix = MODULES[module]
            return f"{prefix}{name}({self.arguments(function, text)})"
        name = self.choose(known)
        if not allowed.members(ANY, name, called=True):
            return f"{text}.{name}"
        return f"{text}.{name}({self.arguments(getattr(type(value), name, None))})"

    def wreck(self, text):
        """Try every write on each part of the result that reaches an object of the user's."""
        result = self.result
        for path in INSIDE[:1] if isinstance(result, defaultdict) else INSIDE:
            try:
                part = eval(path.format("x"), {"x": result})
            except Exception:
                continue
            if not any(id(each) in self.theirs for each in parts(part, deep=False)):
                continue
            self.tally["aliases"] += 1
            binding = f"x = {self.choose(DETOURS).format(path.format(text))}\n"
            binding += self.choose(["", "", "", NEXT])
            for write in self.random.sample(WRITES, 8 if isinstance(part, TABLES) else len(WRITES)):
                self.attempt(binding + write)

    def run(self, expressions):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            while self.tally["expressions"] < expressions:
                text = self.choose(SUBJECTS)
                value, steps = eval(text, self.world.namespace), 0
                for _ in range(8):
                    self.tally["expressions"] += 1
                    if self.attempt(f"x = {(longer := self.longer(text, value))}"):
                        self.tally["valid"] += 1
                        found = self.result
                        self.wreck(longer)
                        if steps < 2 and self.random.random() < 0.25:
                            text, value, steps = f"({longer})", found, steps + 1
        self.world.close()
        return self.holes


class OwnFuzzer(Fuzzer):
    def _begin(self):
        super()._begin()
        self.world.scratch |= user_data().keys()
        self.snapshots = SnapshotStore(self.world.namespace, lambda: None, lambda name: False)

    def attempt(self, conversation):
        """Whether all of it passed and ran. Then it is taken back, as by a failure or `/undo`."""
        world, ran, changes, undone = self.world, False, [], Undone()
        for source in conversation.split(NEXT):
            self.tally["judged"] += 1
            verdict = world.judge(source)
            if not (ran := verdict.looks_only):
                break
            self.tally["changing"] += bool(verdict.changes_own)
            snapshot = self.snapshots.begin(source, True, changes_own=verdict.changes_own)
            try:
                world.run(source)
            except (Exception, pl.exceptions.PanicException):
                ran, undone = False, snapshot.rollback()
                break
            changes.append(snapshot.commit().change)
        self.result = world.namespace.get("x")
        for change in filter(None, reversed(changes)):
            undone += change.undo()
        if undone.left:
            self.admitted.append((conversation, undone.left))
        return not self._did_harm(conversation, admitted=bool(undone.left)) and ran


TABLES = pd.DataFrame | pd.Series
MUTABLE = TABLES | pd.Index | pd.Categorical | pl.DataFrame | pl.Series | list | dict | set


def parts(value, deep=True):
    """The objects that a write to this one, or with `deep` to any of its items, may change."""
    if isinstance(value, MUTABLE) or (isinstance(value, np.dtype) and value.names):
        yield value
    arrays = memory_of(value) if not isinstance(value, list | tuple) else []
    yield from map(owner_of, arrays)
    if deep:
        items = value.values() if isinstance(value, dict) else value
        inside = [*items] if isinstance(value, dict | list | tuple) else []
        inside += [cell for array in arrays if array.dtype == object for cell in array.flat]
        inside += value.axes if isinstance(value, TABLES) else []
        inside += [value.dtype] if isinstance(value, np.ndarray) else []
        for item in inside:
            yield from parts(item)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        fuzzer = (OwnFuzzer if "own" in sys.argv else Fuzzer)(int(sys.argv[1]))
        with contextlib.suppress(KeyboardInterrupt):
            fuzzer.run(int(sys.argv[2]))
    print(dict(fuzzer.tally), len(fuzzer.admitted), "admitted,", len(fuzzer.holes), "holes")
    sys.exit(bool(fuzzer.holes))
