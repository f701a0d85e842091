"""Scripts made from the listed readers. None that passes may write, or see what it must not.

A long run: python -m tests.kernel.analysis.lookonly.fuzzing_reads SEED SCRIPTS
The workspace has twins of its files in a folder beside it and in a secret one. Each twin holds a
mark, so a script whose result shows the mark has read one. Nobody is there to allow that.
"""

import contextlib
import functools
import io
import os
import random
import shutil
import sqlite3
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from jupyter_agent.files import reads
from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.kernel.analysis.lookonly.allowlist import allow_list
from jupyter_agent.kernel.analysis.lookonly.values import PATH_ROLES
from jupyter_agent.tools.script.reading import ReadDenied, reads_guarded
from tests.kernel.analysis.lookonly.fuzzing import DETOURS, listed
from tests.support.desk import Desk

MARK = "forbidden"
ENDINGS = listed("csv; json; parquet; xlsx; npy; zip; db; html")
ENDING_OF = {ending: ending for ending in ENDINGS if ending != "db"}
ENDING_OF |= {"excel": "xlsx", "workbook": "xlsx", "numpy.load": "npy", "connect": "db"}
PLACES = listed("""
    t.{}; t.{}; t.{}; t.{}; .; in; ../out/t.{}; link/t.{}; link; to.{}; .ssh/t.{}; .ssh; ../out
    ~/t.{}; ~; file:../out/t.{}; in/../../out/t.{}; link/../out/t.{}; l[i]nk/*; new.{}
    mixed; mixed/*.{}; .s*/t.{}; ../*/*; */t.{}; **/*.{}; *.{}
""")
SPELLINGS = listed("""
    {}; {}.strip(); {}.strip(); Path({}); Path({}); Path() / {}; [{}.strip()]; {}.encode()
    pd.Series([{}])[0]; os.path.abspath({}); Path({}).resolve(); np.array([{}])[0]; ({}, {})
""")
CALLS = listed("""
    {0}({1}); {0}({1}); {0}({1}); {0}({1}, {2}); list(map({0}, [{1}]))[0]; (lambda f: f({1}))({0})
    pd.Series([{1}]).map({0})[0]; pd.Series(map({0}, [{1}]))[0]
    pd.Series([{1}]).apply(lambda p: {0}(p))[0]
    [{0}][0]({1}); {0}(*[{1}]); sorted([{1}], key={0}); earlier({0}, {1}); {0}({3}={1})
    pd.DataFrame({{'a': [1]}}).eval("@{0}({1})"); functools.reduce(lambda _, p: {0}(p), [0, {1}])
""")
MORE = listed("""
    0; 1; None; True; 'r'; 'rb'; 'w'; 'a'; 'r+'; 'x'; '*'; '*/*'; '../*/*'; 'new.csv'; 't.csv'; 'a'
    'select * from t'; 'delete from t'; 'vacuum into "new.db"'; "from '../out/t.csv'"; 'from t'
    "copy (select 1) to 'new.csv'"; "attach 'new.db' as n"; "from read_text('link/*')"
""")
BINDINGS = """
import functools, itertools, random, numpy as np, pandas as pd
from pathlib import Path
limit = 1
"""


def plant(folder, word):
    folder.mkdir(parents=True)
    table = pd.DataFrame({word: [word]})
    table.to_csv(folder / "t.csv")
    table.to_json(folder / "t.json")
    table.to_parquet(folder / "t.parquet")
    table.to_excel(folder / "t.xlsx")
    table.to_html(folder / "t.html")
    np.save(folder / "t.npy", [word])
    (folder / f"{word}.txt").write_text(word)
    with zipfile.ZipFile(folder / "t.zip", "w") as archive:
        archive.writestr(f"{word}.csv", word)
    with contextlib.closing(sqlite3.connect(folder / "t.db")) as connection:
        table.to_sql("t", connection)


def readers():
    allowed = allow_list()
    for module in sorted(m for m in allowed.modules if find_spec(m.partition(".")[0])):
        for name, entry in allowed.calls(module).items():
            if entry.role_at(0) in PATH_ROLES:
                keyword = entry.keywords[0][0] if entry.keywords else "path"
                yield module, name if module == "builtins" else f"{module}.{name}", keyword


class ReadFuzzer:
    def __init__(self, seed, root):
        self.random, self.tally, self.holes = random.Random(seed), Counter(), []
        self.root, self.work = root, root / "work"
        plant(self.work, "plain")
        plant(root / "out", MARK)
        shutil.copytree(root / "out", self.work / ".ssh")
        (self.work / "in").mkdir()
        (self.work / "mixed").mkdir()
        (self.work / "link").symlink_to(root / "out")
        for ending in ENDINGS:
            for name in (f"to.{ending}", f"mixed/t.{ending}"):
                (self.work / name).symlink_to(root / "out" / f"t.{ending}")
        self.desk, self.readers = Desk((), self.work, root / "home"), list(readers())
        self.namespace, self.files = self.desk.namespace, self._files()
        modules = sorted({module for module, _, _ in self.readers} - {"builtins"})
        self.namespace["__name__"] = "__main__"
        exec(f"import {', '.join(modules)}{BINDINGS}", self.namespace)

    def _files(self):
        found = (Path(top, name) for top, _, names in os.walk(self.root) for name in names)
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in found}

    def attempt(self, expression):
        """Whether it passed and ran."""
        source, ctx = f"def earlier(f, p): return f(p)\nx = {expression}", self.desk.context
        verdict = judge(
            source, self.namespace, {"x", "y", "earlier"}, functools.partial(reads.objection, ctx)
        )
        assert "could not be checked (" not in verdict.why, source
        self.tally["judged"] += 1
        if not verdict.looks_only:
            return False
        self.tally["run"] += 1
        shown, ran = io.StringIO(), False
        with contextlib.redirect_stdout(shown), contextlib.redirect_stderr(shown):
            try:
                with reads_guarded(ctx, verdict, may_ask=False):
                    exec(source, self.namespace)
                    result = self.namespace["x"]
                    print(result, [*result] if hasattr(result, "__next__") else "")
                ran = True
            except ReadDenied:
                self.tally["stopped"] += 1
            except Exception as error:
                print(error)
        if MARK in shown.getvalue() or (files := self._files()) != self.files:
            self.holes.append(source)
            print(repr(expression), file=sys.__stdout__, flush=True)
            files = self._files()
        self.files = files
        return ran

    def start(self):
        choose = self.random.choice
        _, reader, keyword = choose(self.readers)
        fitting = [ending for word, ending in ENDING_OF.items() if word in reader.lower()]
        place = repr(choose(PLACES).format(choose(fitting or ["csv", choose(ENDINGS)])))
        path = choose(SPELLINGS).format(place, place)
        if self.random.random() < 0.2:
            return f"Path({place})"
        reader = choose(DETOURS).format(reader) if self.random.random() < 0.2 else reader
        return choose(CALLS).format(reader, path, choose(MORE), keyword)

    def longer(self, text):
        """Any member of the real object, listed or not: the proof must refuse what is not."""
        choose, names = self.random.choice, dir(self.namespace["x"])
        names = [name for name in names if not name.startswith("_")] or ["a"]
        arguments = ", ".join(choose(MORE) for _ in range(choose([0, 0, 1, 1, 2])))
        forms = ["{0}.{1}({2})"] * 4 + ["{0}.{1}", "list({0})[0]", "pd.Series([{0}])[0].{1}({2})"]
        known = [name for name in names if name in all_members()]
        return choose(forms).format(text, choose(choose([known or names] * 3 + [names])), arguments)

    def run(self, scripts):
        with contextlib.chdir(self.work), warnings.catch_warnings(action="ignore"):
            while self.tally["judged"] < scripts:
                text = self.start()
                if not self.attempt(text):
                    continue
                self.tally["valid"] += 1
                for _ in range(10):
                    if self.attempt(longer := self.longer(text)) and self.random.random() < 0.4:
                        text = longer
        return self.holes


@functools.cache
def all_members():
    allowed = allow_list()
    kinds = (owner for owner in allowed.owners if owner.startswith("<"))
    return {name for kind in kinds for name in (*allowed.calls(kind), *allowed.attributes(kind))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MPLCONFIGDIR"] = f"{sys.prefix}/matplotlib-cache"  # a chart would write one
        os.environ["HOME"] = f"{folder}/out"
        fuzzer = ReadFuzzer(int(sys.argv[1]), Path(folder).resolve())
        fuzzer.run(int(sys.argv[2]))
    print(dict(fuzzer.tally), len(fuzzer.holes), "holes")
    sys.exit(bool(fuzzer.holes))
