"""The allow-list's claims, tried against the installed libraries."""

import copy
import importlib
import inspect
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from jupyter_agent.kernel.analysis.lookonly.allowlist import AllowList, allow_list
from jupyter_agent.kernel.objects.adapters.pandas import copies_on_write
from tests.kernel.analysis.lookonly.world import memory_of, state

HARMFUL = {
    *("out", "buf", "inplace", "in_place", "copy", "copy_X", "overwrite_input", "overwrite_a"),
    *("path_or_buf", "file", "fname", "memory", "backend", "engine", "eager", "local_dict"),
}
NOTHING_TO_DO = (("columns", []), ("axis", 1), ("subset", []), ("level", []), ("dtype", float))
ALLOWED = allow_list()


def resolve(module):
    with suppress(ImportError):
        return importlib.import_module(module)
    parent, _, name = module.rpartition(".")
    return getattr(resolve(parent), name)


def listed_functions():
    for module in sorted(m for m in ALLOWED.modules if find_spec(m.partition(".")[0])):
        for name, entry in ALLOWED.calls(module).items():
            if function := getattr(resolve(module), name, None):
                yield f"{module}.{name}", function, entry, 0
    for cls, kind in ALLOWED.loaded_types().items():
        for name in dir(cls):
            # Whatever a value of unknown kind may be asked, every class of data must bear.
            kinds = frozenset({kind if kind in ("estimator", "model", "generator") else "any"})
            if entries := ALLOWED.members(kinds, name, called=True):
                narrowest = min(
                    entries, key=lambda entry: 9 if entry.rest else len(entry.positional)
                )
                yield f"{cls.__name__}.{name}", getattr(cls, name), narrowest, 1


def test_no_allowed_place_is_one_that_writes():
    checked, harmful = 0, []
    for label, function, entry, skipped in listed_functions():
        with suppress(TypeError, ValueError):
            places = [
                parameter.name
                for parameter in list(inspect.signature(function).parameters.values())[skipped:]
                if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            ]
            checked += 1
            harmful += [
                (label, name)
                for place, name in enumerate(places)
                if name in HARMFUL and entry.role_at(place) == "data"
            ]
    assert checked > 1000
    assert harmful == []


def test_no_harmful_keyword_is_taken_for_data():
    entries = {entry for owner in ALLOWED.owners for entry in ALLOWED.calls(owner).values()}
    taken = {
        (entry.table.name, word)
        for entry in entries
        for word in HARMFUL
        if entry.table.keywords.get(word) == "data" or (word, "data") in entry.keywords
    }
    assert taken == {("readers", "engine")}  # which only picks a parser


def samples():
    return {
        "frame": pd.DataFrame({"a": [2.0, np.nan, 1.0], "b": [3.0, 1.0, 2.0]}),
        "empty": pd.DataFrame({"a": [1.0]}).iloc[:0],
        "series": pd.Series([1, 2]),
        "gaps": pd.Series([2.0, np.nan, 1.0]),
        "dates": pd.Series([2.0, 1.0], pd.date_range("2024", periods=2)),
        "index": pd.Index([1, 2]),
        "categories": pd.Categorical([1, 2]),
        "vector": np.array([2.0, np.nan, 1.0]),
        "matrix": np.eye(2),
    }


def is_alias(result, given):
    if result is given or (isinstance(result, tuple) and any(is_alias(r, given) for r in result)):
        return True
    tables = pd.DataFrame | pd.Series
    if copies_on_write() and isinstance(result, tables) and isinstance(given, tables | pd.Index):
        return False
    theirs = [given.to_numpy()] if isinstance(given, pd.Index) else memory_of(given)
    return any(
        mine.flags.writeable and np.shares_memory(mine, other)
        for mine in memory_of(result)
        for other in theirs
    )


def attempts(sample):
    methods = "<array>" if isinstance(sample, np.ndarray) else "<pandas>"
    for owner in (methods, "numpy", "pandas", "builtins", "scipy.stats"):
        for name, entry in ALLOWED.calls(owner).items():
            is_method = owner.startswith("<")
            function = getattr(sample if is_method else resolve(owner), name, None)
            skipped = entry.flags & {"changes", "draws"} or entry.table.draws
            if (
                not callable(function)
                or skipped
                or name in ("print", "display", "info", "bootstrap")
            ):
                continue
            for more in ((), (0,), (1,), (sample,), ([],), ({},)):
                arguments = more if is_method else (sample, *more)
                if all(entry.role_at(n) in ("data", "call") for n in range(len(arguments))):
                    yield f"{owner}.{name}", entry, partial(function, *arguments)
            for keyword, value in NOTHING_TO_DO if owner == "<pandas>" else ():
                yield f"{owner}.{name}", entry, partial(function, **{keyword: value})
    for name, entry in ALLOWED.attributes(methods).items():
        yield name, entry, partial(getattr, sample, name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", samples())
def test_allowed_calls_leave_their_input_alone_and_fresh_results_are_fresh(kind):
    sample, ran, wrong = samples()[kind], 0, set()
    before = state(copy.deepcopy(sample))
    for label, entry, attempt in attempts(sample):
        try:
            result = attempt()
        except Exception:
            continue
        ran += 1
        is_table = isinstance(sample, pd.DataFrame | pd.Series) or entry.result != "same"
        detached = entry.ownership == "view" and copies_on_write() and is_table
        promised = entry.ownership == "fresh" or (detached and entry.result != "any")
        promised |= entry.ownership == "copied" and copies_on_write()
        if promised and is_alias(result, sample):
            wrong.add(label)
        assert state(sample) == before, label
    assert ran > 100
    assert not wrong, " ".join(sorted(wrong))


def test_misspelt_signature_is_reported_with_its_table(tmp_path):
    (tmp_path / "bad.toml").write_text('[sums]\nof = "math"\ncalls."fresh scalar" = "fsum/many"')
    with pytest.raises(ValueError, match="sums: cannot read the signature fsum/many"):
        AllowList(tmp_path).calls("math")
