"""How much read-only analysis runs without a card, and how long deciding takes.

Each conversation solves one InfiAgent-DABench question in a few scripts, which are judged and then
run one after another. A model wrote them. JUPYTER_AGENT_TEST_DATA names the folder with `dabench/`.
"""

import ast
import contextlib
import io
import json
import linecache
import os
import re
import statistics
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
import pandas as pd

from benchmarks.figures import Figure, report
from jupyter_agent.kernel.analysis.lookonly import judge

CONVERSATIONS = Path(__file__).with_name("lookonly_conversations")
HEADING = re.compile(r"^## (\d+) (loaded|file)\n", re.MULTILINE)
ANSWER = re.compile(r"@(\w+)\[([^\]]*)\]")


@dataclass
class Tally:
    scripts: int = 0
    asked: list[str] = field(default_factory=list)
    questions: int = 0
    wrong: list[str] = field(default_factory=list)
    judging: list[float] = field(default_factory=list)
    running: float = 0


def is_right(given: str | None, label: str) -> bool:
    try:
        return given == label or abs(float(given or "") - float(label)) < 1e-6
    except ValueError:
        return False


def converse(question: dict, start: str, scripts: list[str], tally: Tally) -> None:
    """`start` says whether the user has the table in `df`, or the agent must read the file."""
    table = question["table"]
    namespace: dict[str, object] = {"display": print}
    if start == "loaded":
        namespace |= {"pd": pd, "df": pd.read_csv(table)}
    users, printed = set(namespace), io.StringIO()
    for step, script in enumerate(scripts, 1):
        source, name = script.replace("TABLE", repr(table)), f"<{question['id']}-{step}>"
        began = time.process_time()
        verdict = judge(source, namespace, namespace.keys() - users, lambda *_: "")
        tally.judging.append(time.process_time() - began)
        tally.scripts += 1
        if not verdict.looks_only:
            tally.asked.append(f"{name} {verdict.why}")
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        began = time.process_time()
        with contextlib.redirect_stdout(printed), warnings.catch_warnings(action="ignore"):
            exec(compile(ast.parse(source), name, "exec"), namespace)
        tally.running += time.process_time() - began
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # as the inline backend does after each cell
    answers = dict(ANSWER.findall(printed.getvalue()))
    tally.questions += 1
    if not all(is_right(answers.get(name), label) for name, label in question["answers"]):
        tally.wrong.append(f"{question['id']} answered {answers}")
    if start == "loaded" and not pd.read_csv(table).equals(namespace["df"]):
        tally.wrong.append(f"{question['id']} changed df, so it is not read-only")


def measure(batch: Path, folder: Path) -> Tally:
    lines = (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = {question["id"]: question for question in map(json.loads, lines)}
    _, *parts = HEADING.split(batch.read_text(encoding="utf-8"))
    tally = Tally()
    with contextlib.chdir(folder / "tables"):
        for number, start, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            converse(questions[int(number)], start, body.split("# ---\n"), tally)
    return tally


def figures() -> Iterator[Figure]:
    folder = Path(os.environ.get("JUPYTER_AGENT_TEST_DATA", "")).resolve() / "dabench"
    if not folder.is_dir():
        sys.exit("Set JUPYTER_AGENT_TEST_DATA to the folder that holds dabench/.")
    matplotlib.use("agg")
    for batch in sorted(CONVERSATIONS.glob("*.txt")):
        tally = measure(batch, folder)
        for line in (*tally.asked, *tally.wrong):
            print("   ", line)
        passed = tally.scripts - len(tally.asked)
        name = f"{batch.stem}: {passed} of {tally.scripts} scripts need no card"
        yield Figure(name, 100 * passed / tally.scripts, "%", at_least=80)
        yield Figure(f"wrong answers of {tally.questions}", len(tally.wrong), at_most=0)
        name = f"judging (median {statistics.median(tally.judging) * 1000:.1f} ms) / running"
        yield Figure(name, sum(tally.judging) / tally.running, at_most=1)


if __name__ == "__main__":
    sys.exit(report(figures()))
