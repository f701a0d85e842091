"""Seeded walks of untidy work, for any kernel that can follow them."""

import random
from copy import deepcopy
from dataclasses import dataclass

LISTS, FRAMES, NUMBERS = ("xs", "ys", "zs"), ("df", "other"), ("n", "m")
PREAMBLE = (
    "import random\nimport numpy as np\nimport pandas as pd\nrandom.seed(1)\nnp.random.seed(1)"
)
START = (
    "xs, ys, zs = [1, 2], [3], [4, 5]\nn, m = 1, 2\nbox = {'a': [0]}\ndef f(v):\n    return v + 1\n"
    "def push(v):\n    v.append(0)\nrng = np.random.default_rng(3)\narr = np.arange(3)",
    "df = pd.read_csv('data.csv')\nother = df.copy()",
)
CODE = """
{l} = [{k}, {k2}]
{l} = {l2}
{l} = {l2}[:]
{l} = [v + {n} for v in {l2}]
{l} = {l2} + [{k}]
{l} += [{k}]
{l}.append({n})
{l}[0] = {k}
{l}.sort(reverse=True)
for each in ({l}, {l2}):\\n    each.append({k})
if {n} > 3:\\n    {l} = [{k}]
{n} = {k}
{n} = {n2} + {k}
{n} += 1
{n} = sum({l}) % 7
{n} = f({n2})
{n} = len(box['a'])
{n} = {k}\\n{l}.append({n})
box['a'] = {l}
box['a'].append({k})
box = {{'a': {l}}}
{l} = box['a']
def f(v):\\n    return v * {k} + m
f = lambda v: v + len({l})
def push(v):\\n    v.append({k})
def push(v):\\n    {l}.append(len(v))
push({l})
{n} = random.randint(0, 99)
random.seed({k})
random.shuffle({l})
{n} = int(np.random.randint(99))
{n} = int(rng.integers(99))
{d} = {d2}.sample(frac=1).reset_index(drop=True)
{d} = pd.read_csv('data.csv')
{d} = {d2}
{d} = {d2}.copy()
{d} = {d2}.head(3 + {k} % 2)
{d}['a'] = {d}['a'] * 2
{d}['c'] = {d}['b'] + {n}
{d}['b'] = {k}
{d}.loc[0, 'a'] = {k}
{d}.sort_values('a', inplace=True, ascending=False)
{n} = int({d}['a'].sum()) % 11
{n} = int({d}.b.max())
{l} = {d}['a'].tolist()
arr[0] = {n}
view = arr[1:]\\nview += 1
arr = np.array([{k}, 1, 2])
print({n}, {l})
""".strip().split("\n")
NAMES = (*LISTS, *FRAMES, *NUMBERS, "box", "arr", "view", "each")
# What a kernel evaluates, to be compared with another.
VALUES = (
    "{k: v.to_dict('split') if hasattr(v, 'columns') else getattr(v, 'tolist', lambda: v)()"
    f" for k, v in list(globals().items()) if k in {NAMES}}}"
)
TIDY = ("add", "add", "ask", "sidebar")
UNTIDY = (
    *TIDY,
    "add",
    "insert",
    "edit",
    "edit and run",
    "move",
    "delete",
    "again",
    "again",
    "undo",
    "ask and undo",
)
NEXT_STEP = "\n# The next step.\n"  # where a turn's code is cut into scripts
RARE = ("ask again", "stop", "restart", "change file", "fail")


@dataclass
class PageCell:
    id: str
    source: str


def some_code(chance):
    def two(name, pool):
        return {name: chance.choice(pool), f"{name}2": chance.choice(pool)}

    parts = two("l", LISTS) | two("d", FRAMES) | two("n", NUMBERS) | two("k", range(1, 9))
    return chance.choice(CODE).format(**parts).replace("\\n", "\n")


def write_data(folder, scale):
    rows = "".join(f"{n * scale},{n % 2}\n" for n in range(1, 5))
    (folder / "data.csv").write_text(f"a,b\n{rows}")


def walk(user, seed, folder, tidy=False, length=10):
    """`user` has a `page` of cells, and does each thing in its own kernel. Returns the story."""
    chance, story = random.Random(seed), []
    write_data(folder, 1)
    for number, source in enumerate((PREAMBLE, *START)):
        user.page.append(cell := PageCell(f"start{number}", source))
        user.run(cell)
    for number in range(chance.randint(2, length)):
        kinds = TIDY if tidy else RARE if chance.random() < 0.15 else UNTIDY
        kind, code, page = chance.choice(kinds), some_code(chance), user.page
        cell = (
            chance.choice(page[3:] or page[1:])
            if chance.random() < 0.9
            else chance.choice(page[1:])
        )
        if kind in ("ask", "sidebar", "ask again", "ask and undo"):
            code = NEXT_STEP.join([code, *(some_code(chance) for _ in range(chance.randrange(3)))])
        is_own = cell in page[3:]
        is_prompt = cell.source.startswith("%agent")
        story.append((kind, cell.id, code))
        if kind in ("add", "insert", "ask", "fail"):
            source = {"ask": f"%agent task {number}", "fail": f"{code}\n1 / 0"}.get(kind, code)
            place = chance.randint(3, len(page)) if kind == "insert" else len(page)
            page.insert(place, new := PageCell(f"c{number}", source))
            user.run(new, script=code)
        elif kind == "sidebar":
            user.sidebar(f"task {number}", code)
        elif kind.startswith("edit") and is_own and not is_prompt:
            cell.source = code
            if kind == "edit and run":
                user.run(cell)
        elif kind in ("move", "delete") and is_own:
            page.remove(cell)
            if kind == "move":
                page.insert(chance.randint(3, len(page)), cell)
        elif kind == "again" or (kind == "ask again" and is_prompt):
            user.run(cell, script=code, fresh=kind == "ask again", anyway=chance.random() < 0.5)
        elif kind == "undo":
            user.undo(anyway=chance.random() < 0.5)
        elif kind == "ask and undo":
            before = deepcopy(user.values())
            user.sidebar(f"task {number}", code)
            user.undo(anyway=False)
            assert user.values() == before, f"seed {seed}: {story}"
        elif kind == "stop":
            user.stop(code)
        elif kind == "restart":
            user.restart()
            for each in page[: chance.randint(3, len(page))]:
                user.run(each, script=code)
        elif kind == "change file":
            write_data(folder, 10 + number)
            user.file_has_changed = True
    return story


def judge(user, seed, folder, tidy=False):
    """Walk, and hold the kernel to what `check` and `/code` say. Returns (ends equal, warned)."""
    story = walk(user, seed, folder, tidy)
    values, differences = user.values(), user.check()
    told = f"seed {seed}: {story}\n{user.page}\n{differences}"
    after_run_all, ran_through = user.run_all()
    differing = {
        name for name in values | after_run_all if values.get(name) != after_run_all.get(name)
    }
    named = {name for _, names, _ in differences for name in names}
    if ran_through or any("would stop" in reason for *_, reason in differences):
        assert differing <= named, f"{differing - named} not named; {told}"
    assert ran_through or differences, f"Run All fails unforeseen; {told}"
    assert not (tidy and differences), told
    if not getattr(user, "file_has_changed", False):
        wanted = random.Random(seed).sample(sorted(values), 2)
        rebuilt = user.rebuild(wanted)
        for name in (each for each in wanted if rebuilt.get(each) != values[each]):
            # An undo also changes a later alias of its object. `/code` can only warn of that.
            code, has_undone = user.code(*wanted), any(kind == "undo" for kind, *_ in story)
            assert has_undone and f"may not rebuild `{name}`" in code, f"{name}:\n{code}\n{told}"
    return ran_through and not differing, bool(differences)
