import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.kernel.run.preferences import preferences_kept
from tests.kernel.analysis.lookonly.fuzzing import Fuzzer
from tests.kernel.analysis.lookonly.fuzzing_reads import ReadFuzzer


@pytest.mark.parametrize(
    ("source", "effects"),
    [
        ("df.head()", "looks"),
        ("clean(df)", "memory"),
        ("print(df.to_csv()); clean(df)", "memory"),
        ("df.to_csv('out.csv')", "memory files"),
        ("open('f', 'w')", "memory files"),
        ("os.remove('f')", "memory files"),
        ("from shutil import rmtree as gone\ngone('x')", "memory files"),
        ("%%writefile f\nx", "memory files"),
        ("import requests as r\nr.get(address)", "memory network"),
        ("pd.read_csv('https://example.invalid/a')", "memory network"),
        ("!echo hi", "memory process"),
        ("!curl example.invalid", "memory process network"),
        ("os.system('true')", "memory process"),
        ("%pip install x", "memory process network install"),
        ("!python -m pip install x", "memory process network install"),
        (
            "import subprocess\nsubprocess.run(['pip', 'install', 'x'])",
            "memory process network install",
        ),
        ("%%time\ndf.to_csv('f')", "memory files"),
    ],
)
def test_effects_say_what_a_script_appears_to_touch(world, source, effects):
    assert world.judge(source).effects == set(effects.split())


@pytest.mark.parametrize(
    ("source", "overwrites"),
    [
        ("import requests\ndf = requests.get('x').json()\nnew = 1", ("df",)),
        ("!ls\ndf['x'] = 1\ndel items", ("df", "items")),
        ("%%time\ndf = df.dropna()", ("df",)),
        ("account.touched.append(1)", ("account",)),
        ("sheet.dropna(inplace=True)", ("sheet",)),
        ("fitted.fit(matrix, a)", ("fitted",)),
        ("np.sqrt(matrix, out=a)", ("a",)),
        ("np.sqrt(a, a)", ("a",)),
        ("with open('f') as items: limit = 1", ("items", "limit")),
        ("class df: pass", ("df",)),
        ("def f():\n    global limit\n    limit = 1\nf()", ("limit",)),
        ("import os\nimport pandas as pd", ()),
        ("def f(df):\n    items = 1\nf(1)\n[limit for limit in 'a']", ()),
    ],
)
def test_overwritten_variables_are_named_for_any_script(world, source, overwrites):
    assert world.judge(source).overwrites == overwrites


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("df['x'] = 1", "changes df"),
        ("df = 1", "overwrites df"),
        ("api_key", "uses api_key, which looks like a secret"),
        ("list(stream)", "uses stream, an iterator that reading would use up"),
        ("lazy.collect()", "uses lazy, which runs on a lazy or remote engine"),
        ("connection.commit()", "calls commit, which may do more than read"),
        ("df = 1\ndf.to_pickle('f')", "calls to_pickle, which may do more than read"),
        ("import requests", "imports requests"),
        ("!ls", "runs a shell command"),
    ],
)
def test_reason_is_a_short_phrase(world, source, why):
    assert world.judge(source).why == why


@pytest.mark.parametrize(
    ("source", "paths"),
    [
        ("df.to_csv('a.csv'); df.to_excel(excel_writer='b.xlsx')", ("a.csv", "b.xlsx")),
        ("open('a'); open('b', 'rb'); open('c', mode='a')", ("c",)),
        ("Path('a').write_text('b.txt'); np.save('no suffix', a)", ("a",)),
        ("%%writefile -a a.py\nx", ("a.py",)),
    ],
)
def test_files_that_a_script_will_write_are_named_where_it_spells_them(world, source, paths):
    assert world.judge(source).files_written == paths


def test_bound_names_and_files_are_reported(world):
    verdict = world.judge("path = 'table.csv'\nfor n in [1]: t = pd.read_csv(path)\n[k for k in t]")
    assert verdict.looks_only
    assert (verdict.binds, verdict.files_read) == ({"path", "n", "t"}, ("table.csv",))
    assert not verdict.computes_paths
    assert world.judge("pd.read_csv(df.name[0])").computes_paths


@pytest.mark.parametrize(
    "source", ["df.to_csv('f'", "del df\n1 +", "x = = 1", "df.drop(", "\0", ""]
)
def test_script_that_cannot_run_only_looks(world, source):
    assert world.judge(source).looks_only


def test_scratch_name_is_protected_once_the_user_has_used_it(world):
    world.run("d = df.copy()")
    assert world.judge("d = 1").looks_only
    world.scratch.clear()
    assert world.judge("d = 1").overwrites == ("d",)


def test_scratch_value_that_the_user_has_kept_is_the_users(world):
    world.run("d = df.copy()")
    assert world.judge("d['x'] = 1").looks_only
    world.namespace["account"].kept = {"deep": [world.namespace["d"]]}
    assert not world.judge("d['x'] = 1").looks_only


@pytest.mark.parametrize(("made", "lasting"), [("d", ("e",)), ("d[1:]", ("e",)), ("d + 1", ())])
def test_change_through_a_passing_name_lasts_if_it_reaches_an_earlier_one(made, lasting):
    namespace = {"d": np.ones(3)}
    namespace["e"] = eval(made, {}, namespace)
    assert judge("e[0] = 0", namespace, {"d", "e"}, lambda *_: "", passing={"e"}).lasting == lasting


def test_underscore_may_be_a_loop_variable_though_ipython_keeps_one(world):
    world.namespace["_"] = ""
    assert world.judge("for _, row in df.iterrows(): pass").looks_only


def test_judging_calls_nothing_on_unknown_objects():
    calls = []

    class Watched(type):
        def __getattribute__(cls, name):
            calls.append(name)
            return super().__getattribute__(name)

    class Trap(metaclass=Watched):
        def __getattribute__(self, name):
            calls.append(name)

        def __eq__(self, other):
            calls.append("eq")

    namespace = {"trap": Trap(), "box": [Trap()], "mine": [], "kind": Trap}
    calls.clear()
    for source in ("trap.x", "box[0]", "kind()", "trap = 1", "mine.append(1); trap()"):
        assert not judge(source, namespace, {"mine"}, lambda *_: "").looks_only
    assert calls == []


def test_judging_imports_no_data_library():
    program = (
        "import sys\nfrom jupyter_agent.kernel.analysis.lookonly import judge\n"
        "source = 'import pandas as pd, seaborn, scipy.stats; pd.read_csv(\"t\").head()'\n"
        "print(judge(source, {}, set(), lambda *_: '').looks_only,"
        " {'pandas', 'numpy', 'scipy', 'matplotlib', 'polars'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "True set()\n", done.stderr


def test_file_in_the_folder_that_shadows_a_listed_module_asks(world, monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "statistics", raising=False)
    assert world.judge("import statistics").looks_only
    (tmp_path / "statistics.py").write_text("")
    assert not world.judge("import statistics").looks_only


@pytest.mark.parametrize(
    "source",
    [
        "x = 1\n" * 30_000,
        "1" + " + 1" * 5000,
        "def f0(): pass\n"
        + "".join(f"def f{n + 1}(): f{n}(); f{n}()\n" for n in range(40))
        + "f40()",
    ],
    ids=["long", "deep", "exponential"],
)
def test_script_past_the_limits_asks(source):
    verdict = judge(source, {}, set(), lambda *_: "")
    assert not verdict.looks_only
    assert verdict.why.startswith("is too")


def test_large_and_circular_data_is_judged_without_hanging():
    circle = []
    circle.append(circle)
    namespace = {
        "wide": pd.DataFrame(np.zeros((2, 10_000), dtype=object)),
        "long": list(range(500_000)),
        "circle": circle,
    }
    assert judge("wide.shape, sum(long)", namespace, set(), lambda *_: "").looks_only
    assert "too deeply nested" in judge("len(circle)", namespace, set(), lambda *_: "").why


SOURCES = ["items", "nested", "matrix", "numbers", "tagged", "s", "pair", "[]", "{}", "x", "y"]
STEPS = [
    *("[{}]", "({},)", "{{0: {}}}", "list({})", "dict({})", "{}[0]", "{}[:]", "{}.copy()", "{}.T"),
    *("{}.values", "{}['inner']", "{}['p']", "{}.tags", "{}.iloc[0]", "{}.loc[:]", "{}.head()"),
    *("np.asarray({})", "np.ravel({})", "pd.Series({})", "pd.DataFrame({})", "next(iter({}))"),
    *("({} or y)", "(lambda v: v)({})", "[v for v in {}]", "max({})", "{}.sum()", "{}.get(0, x)"),
]
WRITES = [
    *("x.append(y)", "y.append(0)", "x[0] = y", "y[0] = 0", "x += y", "x *= 2", "x.clear()"),
    *("x.iloc[0] = 0", "x[0].append(0)", "x[0][0] = 0", "x.update(y)", "x.extend(y)", "x.fill(0)"),
]


@st.composite
def expressions(draw):
    text = draw(st.sampled_from(SOURCES))
    for step in draw(st.lists(st.sampled_from(STEPS), max_size=3)):
        text = step.format(text)
    return text


lines = st.one_of(
    st.builds("{} = {}".format, st.sampled_from("xy"), expressions()), st.sampled_from(WRITES)
)


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(lines, min_size=1, max_size=4), min_size=1, max_size=3))
def test_random_conversations_change_nothing_through_scripts_that_pass(world, turns):
    world.run("x, y = [], []")
    for turn in turns:
        source = "\n".join(f"try: {line}\nexcept Exception: pass" for line in turn)
        verdict = world.judge(source)
        assert "could not be checked" not in verdict.why
        if verdict.looks_only:
            world.run(source)
    assert world.changes() == []


def test_conversation_in_a_real_kernel_needs_no_card(kernel):
    earlier = "d = df.copy()\ndef double(v):\n    return v * 2"
    later = "for _ in range(2): d['y'] = d.x.apply(double)\ndisplay(d)"
    kernel.run("import pandas as pd\ndf = pd.DataFrame({'x': [1]})\ndf")
    kernel.run(earlier)
    check = (
        "from jupyter_agent.kernel.analysis.lookonly import judge\n"
        f"print(repr(judge({later!r}, globals(), {{'d', 'double'}}, lambda *_: '').why))"
    )
    assert kernel.run(check).text.strip() == "''"
    kernel.run("kept = [d]")
    assert "may share data" in kernel.run(check).text


def test_line_that_only_the_live_shell_can_read_is_judged_as_it_will_run(kernel):
    kernel.run(
        "def clean(x): pass\nfrom IPython.core.macro import Macro\nagain = Macro('clean(1)')"
    )
    kernel.run("%autocall 1")
    lines = ["pip install x", "cd ..", "ls", "sx -true", "again 1", "clean 1"]
    kernel.run(
        "from jupyter_agent.kernel.analysis.lookonly import judge\n"
        f"run = map(get_ipython().transform_cell, {lines})\n"
        "passed = [judge(python, globals(), set(), lambda *_: '').looks_only for python in run]"
    )
    assert kernel.value("passed") == [False] * len(lines)


def test_seaborn_theme_passes_and_is_put_back_with_its_colour_codes(world):
    from matplotlib.colors import to_rgb

    source = "import seaborn as sns\nsns.set_theme(style='whitegrid', rc={'font.size': 3})"
    verdict = world.judge(source)
    with preferences_kept(verdict.restyles):
        world.run(source)
        assert to_rgb("b") != (0, 0, 1)
    assert (verdict.why, world.changes(), to_rgb("b")) == ("", [], (0, 0, 1))


def test_replacing_the_users_figure_asks_as_a_change_in_memory(world):
    from matplotlib.figure import Figure

    world.namespace["fig"] = Figure()
    world.namespace["ax"] = world.namespace["fig"].subplots()
    verdict = world.judge("import matplotlib.pyplot as plt\nfig, ax = plt.subplots()")
    assert (verdict.looks_only, verdict.in_memory) == (False, True)
    assert verdict.overwrites == ("fig", "ax")


def test_scripts_made_from_the_allow_list_change_nothing_if_they_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fuzzer = Fuzzer(seed=0)
    assert fuzzer.run(expressions=1000) == []
    assert fuzzer.tally["valid"] > 100 and fuzzer.tally["aliases"] > 0


def test_no_script_made_of_readers_writes_or_reads_past_the_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "out"))
    fuzzer = ReadFuzzer(0, tmp_path)
    assert fuzzer.run(300) == []
    assert min(fuzzer.tally["stopped"], fuzzer.tally["valid"]) > 5
