"""Which of a turn's steps rebuild the kernel, and each of them as plain code."""

import ast
import json
from collections.abc import Callable, Sequence

from jupyter_agent.core.effects import ONLY_LOOKS
from jupyter_agent.core.text import as_cell, one_line
from jupyter_agent.core.turn import SIDEBAR, Outcome, Step, Turn

# Among a step's facts, each with the names of random streams:
HANDED_BACK = "handed_back"  # it drew random numbers, then restored the user's generator state
RESUMED = "resumed"  # it went on from where the agent's last script stopped
STATE_METHODS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}
OWN_NAMES = ("_agents_", "_salvage", "_failed_script")  # how this module's variables begin


def repeatable(turn: Turn, replays: Callable[[str], bool] = lambda _tool: False) -> list[Step]:
    """The steps that rebuild a kernel's state. A call made by a script comes with that script."""
    delegations = {step.id for step in turn.steps if step.tool == "delegate"}
    nested = {step.id for step in turn.steps if step.parent and step.parent not in delegations}
    return [
        step
        for step in turn.steps
        if (step.code or (step.outcome == Outcome.OK and replays(step.tool)))
        and not (step.cell or nested & {step.id, step.parent})
    ]


def names_bound(step: Step) -> set[str]:
    from jupyter_agent.kernel.analysis.statements import statements_of

    statements = [each.statement for each in statements_of(plain_code(step)) or ()]
    return {name for each in statements for name in each.binds | each.acts.deletes}


def only_queries(step: Step) -> bool:
    """SQL that reads and binds no name. The imports in its plain code never ran."""
    is_query = step.tool == "run_sql" and not step.arguments.get("name")
    return is_query and step.outcome == Outcome.OK and step.effects <= ONLY_LOOKS


def changes_kernel(step: Step) -> bool:
    """Whether it did more than look: making a new variable counts."""
    if step.outcome != Outcome.OK or only_queries(step):
        return False
    return bool(step.effects - ONLY_LOOKS or names_bound(step))


def happens_once(turn: Turn, step: Step) -> bool:
    """A sidebar's write to a database. A replay asks before repeating one, but a cell cannot."""
    return step.lasts and turn.origin == SIDEBAR


def plain_code(step: Step) -> str:
    """Code for an ordinary cell that does what the step did."""
    code = as_cell(step.code)
    before, after = [], []
    for stream, (get, put) in STATE_METHODS.items():
        handed, resumed = (
            stream in step.facts.get(key, "").split() for key in (HANDED_BACK, RESUMED)
        )
        module = f"_agents_{stream.replace('.', '_')}"
        if handed or resumed:
            before.append(f"import {stream} as {module}")
        if handed:
            before.append(f"{module}_yours = {module}.{get}()")
            after += [f"{module}_place = {module}.{get}()", f"{module}.{put}({module}_yours)"]
        if resumed:
            before.append(f"{module}.{put}({module}_place)")
    if not before or code.startswith("%%"):
        return code
    if after and (kept := with_last_value(code, "_agents_value = ({})")) != code:
        code, after = kept, [*after, "_agents_value"]
    remark = "# The agent has its own place among the random numbers, so that yours stay the same."
    return "\n".join([remark, *before, code, *after])


def with_last_value(code: str, template: str) -> str:
    """The code, with its last statement put into the template if a cell would show its value."""
    from jupyter_agent.kernel.analysis.statements import LEADING_BLANKS, statements_of

    code = LEADING_BLANKS.sub("", code)
    placed = statements_of(code)
    if not placed or placed[-1].statement.magic or code.rstrip().endswith(";"):
        return code
    text, lines = placed[-1].statement.text, code.split("\n")
    head, tail = lines[: placed[-1].first - 1], "\n".join(lines[placed[-1].first - 1 :])
    try:
        value = ast.parse(text, mode="eval").body
    except SyntaxError:
        return code
    if isinstance(value, ast.Call) and ast.unparse(value.func) in ("print", "display"):
        return code
    start, found, end = tail.rpartition(text)
    whole = f"({text})" if isinstance(value, ast.Tuple) else text
    return "\n".join([*head, start + template.format(whole) + end]) if found else code


def listing(turn: Turn, steps: Sequence[Step]) -> str:
    """A turn's code, whole, for somebody to review."""
    blocks = [f"# Prompt: {one_line(turn.shown_prompt)}"]
    for number, step in enumerate(steps, 1):
        if step.tool == "run_script":
            blocks.append(f"# Step {number}\n{step.code.strip(chr(10))}")
        else:
            arguments = json.dumps(step.arguments, indent=2, ensure_ascii=False, default=str)
            blocks.append(f"# Step {number}: {one_line(step.tool)}\n{arguments}")
    return "\n".join(blocks)
