"""How often a true number is sent back to the model, and how often an invented one is not.

The outputs are those of the scripts in `raw-files/tasks.jsonl`, which is in the folder that
JUPYTER_AGENT_TEST_DATA names. The true numbers are the answers that the questions' authors give.
"""

import contextlib
import io
import json
import os
import random
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.figures import Figure, report
from jupyter_agent.core.claims import Place, unsupported
from jupyter_agent.core.evidence import Text, find_evidence

ASIDES = "It covers 50 states and 1,234 rows, from 2001 to 2024, in 3 files (p < 0.05, 95% CI)."
# Their scripts do not print the authors' number, so it would rightly be sent back.
OTHER_READINGS = ("legal-easy-21", "legal-hard-1", "legal-hard-15", "legal-hard-18")


def texts_of(task: dict) -> list[Text]:
    namespace, printed = {"display": print}, io.StringIO()
    with contextlib.redirect_stdout(printed), warnings.catch_warnings(action="ignore"):
        for script in task["scripts"]:
            exec(script, namespace)
    given = "\n".join([task["question"], *task["scripts"]])
    return [(Place("Step 1", task["id"]), printed.getvalue()), (None, given)]


def spellings(value: float) -> set[str]:
    written = {f"{value:,}", f"about {float(f'{value:.2g}'):,g}", f"{value:.2e}"}
    if value < 1:
        written |= {f"{value:.0%}", f"{value:.1%}"}
    elif value >= 1e4:
        written |= {f"{value / 1e3:,.0f}K", f"{value / 1e6:.2g} million"}
    return written


def stated(task: dict, number: str) -> str:
    """In a sentence with words of the question, which other outputs may share."""
    return f"{' '.join(re.findall(r'[A-Za-z]+', task['question'])[2:10])} is {number}."


def sent_back(answer: str, near: Sequence[Text], far: Sequence[Text] = ()) -> list[str]:
    claims = find_evidence(answer, near, lambda: far)
    return unsupported(answer, [claim for claim in claims if not claim.is_count])


def figures() -> Iterator[Figure]:
    folder = Path(os.environ.get("JUPYTER_AGENT_TEST_DATA", "")).resolve() / "raw-files"
    if not folder.is_dir():
        sys.exit("Set JUPYTER_AGENT_TEST_DATA to the folder that holds raw-files/.")
    tasks = [json.loads(line) for line in (folder / "tasks.jsonl").read_text("utf-8").splitlines()]
    with contextlib.chdir(folder / "files"):
        turns = [texts_of(task) for task in tasks]

    answers = []
    for task, near in zip(tasks, turns, strict=True):
        answers.append((f"{task['question']} {ASIDES}", near))
        value = task["answer"]
        if isinstance(value, int | float) and task["id"] not in OTHER_READINGS:
            answers += [(f"It is {written}.", near) for written in sorted(spellings(value))]
    alarms = [f"{near[0][0]}: {sent}" for text, near in answers if (sent := sent_back(text, near))]
    print(*alarms, sep="\n", end="\n" * bool(alarms))
    yield Figure(f"false alarms in {len(answers)} answers", len(alarms), at_most=0)

    whole = [text for turn in turns for text in turn]
    recalled = [
        stated(task, written)
        for task in tasks
        if isinstance(task["answer"], int | float) and task["id"] not in OTHER_READINGS
        for written in sorted(spellings(task["answer"]))
    ]
    missed = sum(bool(sent_back(text, [], whole)) for text in recalled)
    yield Figure(f"false alarms in {len(recalled)} answers from an earlier turn", missed)

    draw = random.Random(0).uniform
    for form in ("{:.0%}", "{:.1%}", "{:.2f}", "${:.2f} million"):
        for name, far in (("one turn", ()), (f"{len(turns)} turns", whole)):
            scale = 10 if "million" in form else 1
            invented = [
                (stated(task, form.format(draw(0.01, 0.99) * scale)), near)
                for task, near in list(zip(tasks, turns, strict=True)) * 10
            ]
            caught = sum(bool(sent_back(text, near, far)) for text, near in invented)
            example = form.format(0.4213 * scale)
            share = 100 * caught / len(invented)
            yield Figure(f"invented like {example}, caught in {name}", share, "%")


if __name__ == "__main__":
    sys.exit(report(figures()))
