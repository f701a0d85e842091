"""`/check --run`: runs the notebook in a new kernel, and compares the variables."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.gate import NOBODY_TO_ASK
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import ANSI, one_line
from jupyter_agent.files import reads
from jupyter_agent.history.check import Check, Difference, may_differ
from jupyter_agent.history.check_tool import IS_FRESH
from jupyter_agent.history.comparison import CHECKSUM
from jupyter_agent.history.intent import Intent
from jupyter_agent.history.named_files import state_of
from jupyter_agent.history.outside import lasting_act
from jupyter_agent.history.plan import Code
from jupyter_agent.history.prompt_cell import REPLAY_ONLY
from jupyter_agent.history.rehearsal import Rehearsal, Visit
from jupyter_agent.history.state import Execution, Read, ancestry
from jupyter_agent.kernel.analysis.lookonly import judge
from jupyter_agent.kernel.live import LiveKernel
from jupyter_agent.kernel.objects.fingerprints import fingerprint
from jupyter_agent.kernel.objects.likeness import Likeness, likeness, row_digests
from jupyter_agent.kernel.objects.weight import size_text, weigh
from jupyter_agent.memory.record import METADATA_KEY
from jupyter_agent.memory.store import History

PRELUDE = f"get_ipython().meta[{IS_FRESH!r}] = True\n%load_ext jupyter_agent"
RUNS_AGAIN = "Anything that the cells do to files, databases or the network would be done again."
REPORT = f"__import__({__name__!r}, fromlist=['_']).report()"
LOCKED = re.compile(r"Could not set lock on file|database is locked|used by another process")

Progress = Callable[[str, float], None]


@frozen
class Verified:
    differences: tuple[Difference, ...]
    equal: int = 0
    sampled: tuple[str, ...] = ()  # equal in the samples that were compared
    not_compared: tuple[str, ...] = ()


class Concerns(NamedTuple):
    """What the user should know before the notebook runs a second time."""

    reaches_out: str  # empty if every cell is proved to stay in memory
    memory: str

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.reaches_out, self.reaches_out and RUNS_AGAIN, self.memory]))


class Digests(NamedTuple):
    """The fingerprints of one variable. They travel between the kernels as JSON."""

    own: str
    likeness: Sequence[str] | None = None  # where its own fingerprint proves nothing
    rows: Sequence[str] | None = None


def concerns(ctx: ToolContext, check: Check) -> Concerns:
    return Concerns(_reaching_out(ctx, check), _memory_warning(ctx))


def _reaching_out(ctx: ToolContext, check: Check) -> str:
    verdict = judge(check.code(), {}, frozenset(), partial(reads.objection, ctx))
    if verdict.computes_paths and (verdict.looks_only or verdict.in_memory):
        # Nothing checks them in the new kernel.
        return "The notebook's code reads files whose paths it computes."
    return "" if verdict.looks_only or verdict.in_memory else f"The notebook's code {verdict.why}."


def _memory_warning(ctx: ToolContext) -> str:
    import psutil

    needed, free = (
        sum(weigh(ctx.kernel.variables().values()).values()),
        psutil.virtual_memory().available,
    )
    if needed < free * 0.8:
        return ""
    return (
        f"Memory may run out: a second copy of your data takes about {size_text(needed)}, "
        f"and {size_text(free)} is free."
    )


def run_fresh(
    ctx: ToolContext, check: Check, history: History, folder: Path, progress: Progress
) -> Verified:
    visits = [visit for visit in check.rehearsal.visits if _source(visit).strip()]
    here = _fingerprints(ctx.kernel)
    with TemporaryDirectory() as scratch, _noting_rewrites(check.rehearsal):
        progress("Starting a new kernel…", 0)
        notebook = _write_notebook(Path(scratch) / "check.ipynb", check, history)
        with _kernel(ctx, notebook, folder) as execute:
            execute(PRELUDE, None)
            for done, visit in enumerate(visits):
                number, cell = visit.planned.number, visit.planned.cell.id
                progress(f"Running cell {number} in a new kernel…", done / len(visits))
                if failure := execute(_source(visit), cell).get("failure"):
                    _refuse_if_not_comparable(number, failure)
                    reason = f"Run All stops at cell {number}. {ctx.secrets.redact(failure)}"
                    there = json.loads(execute("", None, REPORT).get("value", "{}"))
                    return Verified(
                        (Difference(cell, tuple(_kept(check, here.keys() - there)), reason),)
                    )
            there = json.loads(execute("", None, REPORT)["value"])
    tidied = ctx.kernel.temporaries() - here.keys()  # which `/tidy` deleted, and nothing reads
    return _compare(
        check, here, {n: Digests(*each) for n, each in there.items() if n not in tidied}
    )


def _refuse_if_not_comparable(number: int, failure: str) -> None:
    """These failures are the second kernel's own, and say nothing about Run All."""
    if LOCKED.search(failure):
        raise AgentError(
            f"Not checked: cell {number} needs a file that is locked, probably by a database "
            "connection in this kernel. Close that connection and check again, or use Restart "
            "and Run All."
        )
    if REPLAY_ONLY in failure:
        raise AgentError(
            f"Not checked: cell {number} would ask a model, and the second kernel calls none. "
            "Remove its `--fresh`, or run it if it has no answer yet, and check again."
        )
    if NOBODY_TO_ASK in failure:
        raise AgentError(
            f"Not checked: a step in cell {number} asks for approval each time it runs, and the "
            "second kernel cannot ask you. Use Restart and Run All."
        )


@contextmanager
def _noting_rewrites(rehearsal: Rehearsal) -> Iterator[None]:
    """Otherwise a file that the new kernel saves again would pass for one edited by hand."""
    writers: dict[str, list[Execution]] = {}
    for each in (each for visit in rehearsal.visits for each in visit.executions):
        for path in each.observed.wrote:
            writers.setdefault(path, []).append(each)
    before = {path: state_of(path) for path in writers}
    try:
        yield
    finally:
        for path, (*earlier, last) in writers.items():
            # Of several writers, or of one that appends or is random, the result is not known.
            is_known = not (earlier or any(each.outside for each in ancestry([last])))
            is_known &= not lasting_act(Intent(rehearsal.state, last.statement), rehearsal.state)
            if is_known and (now := state_of(path)) != before[path]:
                rehearsal.log.writers.rewrote(path, now, rehearsal.match.get(last, last))


def report() -> str:
    """Called in the new kernel."""
    from IPython.core.getipython import get_ipython

    from jupyter_agent.core.secrets import Secrets

    return json.dumps(_fingerprints(LiveKernel(get_ipython(), Secrets(), lambda: None)))


def _fingerprints(kernel: LiveKernel) -> dict[str, Digests]:
    found = {}
    for name, value in kernel.variables().items():
        if type(value) is type(sys):
            found[name] = Digests(f"module {value.__name__}")
        elif (own := fingerprint(value, kernel.namespace)).startswith("?"):
            found[name] = Digests(own, likeness(value, kernel.namespace))
        else:
            found[name] = Digests(own, rows=row_digests(value, kernel.namespace))
    return found


def _kept(check: Check, names: Iterable[str]) -> list[str]:
    return sorted(filter(check.is_compared, names))


def _compare(check: Check, here: Mapping[str, Digests], there: Mapping[str, Digests]) -> Verified:
    differences, equal, sampled, unknown = [], 0, [], []
    for name in _kept(check, here.keys() | there.keys()):
        if name not in here and _stands_for_a_query(check, name, there[name]):
            continue
        if name not in here or name not in there:
            where = "in this kernel" if name in here else "after Run All"
            differences.append(_difference(check, name, f"`{name}` exists only {where}."))
            continue
        mine, theirs = here[name], there[name]
        own, fresh = mine.own, theirs.own
        is_equal: bool | None = own == fresh
        if mine.likeness and theirs.likeness:
            one, other = Likeness(*mine.likeness), Likeness(*theirs.likeness)
            is_equal = one.equals(other)
            own, fresh = (each.whole if is_equal else each.public for each in (one, other))
        if is_equal is None:
            unknown.append(name)
        elif is_equal:
            equal += 1
            sampled += [name] if own.endswith("(sampled)") else []
        else:
            reason = _how_it_differs(name, own, fresh, _is_reordered(mine, theirs))
            differences.append(_difference(check, name, reason))
    return Verified(tuple(differences), equal, tuple(sampled), tuple(unknown))


def _stands_for_a_query(check: Check, name: str, digests: Digests) -> bool:
    """The cell made from the agent's SQL imports modules that the query itself never bound."""
    return digests.own.startswith("module ") and name not in check.differing


def _is_reordered(one: Digests, other: Digests) -> bool:
    if not (one.rows and other.rows):
        return False
    return one.rows[0] != other.rows[0] and one.rows[1] == other.rows[1]


def _how_it_differs(name: str, own: str, fresh: str, is_reordered: bool) -> str:
    mine, theirs = (CHECKSUM.sub("", each).lstrip("?") for each in (own, fresh))
    if mine != theirs:
        return f"`{name}` is {mine} in this kernel, and {theirs} after Run All."
    if is_reordered:
        return f"`{name}` ({mine}) has the same rows after Run All, but in another order."
    return f"`{name}` ({mine}) has other content after Run All."


def _difference(check: Check, name: str, reason: str) -> Difference:
    if known := next((each for each in check.differences if name in each.names), None):
        cause = known.reason.removeprefix(may_differ(known.names))
        return Difference(known.cell, (name,), f"{reason} {cause[0].upper()}{cause[1:]}")
    makers = check.rehearsal.state.look(Read(name))[1]
    if outside := next((each for each in makers if each.outside), None):
        reason += f" {check.causes.place(outside).capitalize()} depends on {outside.outside}."
    return Difference(makers[-1].cell if makers else None, (name,), reason)


def _source(visit: Visit) -> str:
    """A cell's code without slash commands. For the cell that asked, only what has run."""
    if visit.is_running:
        return "\n".join(each.statement.text for each in visit.executions)
    parts = visit.planned.parts
    return "\n".join(
        p.source if isinstance(p, Code) else "" if p.taken_back else p.text for p in parts
    )


def _write_notebook(path: Path, check: Check, history: History) -> Path:
    cells = [
        {"id": visit.planned.cell.id, "cell_type": "code", "source": _source(visit)}
        for visit in check.rehearsal.visits
    ]
    content = {"cells": cells, "metadata": {METADATA_KEY: history.stored()}, "nbformat": 4}
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


@contextmanager
def _kernel(
    ctx: ToolContext, notebook: Path, folder: Path
) -> Iterator[Callable[..., dict[str, str]]]:
    from queue import Empty
    from subprocess import DEVNULL

    from jupyter_client.kernelspec import KernelSpec
    from jupyter_client.manager import KernelManager

    manager = KernelManager(kernel_name="", connection_file=str(notebook.with_suffix(".json")))
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager._kernel_spec = KernelSpec(argv=[*argv, "--HistoryManager.enabled=False"])
    settings = {"NOTEBOOK": str(notebook), "REPLAY": "only", "APPROVE": ctx.options.approve}
    environment = os.environ | {f"JUPYTER_AGENT_{name}": value for name, value in settings.items()}

    def execute(code: str, cell: str | None, expression: str = "") -> dict[str, str]:
        client.session.metadata = {"cellId": cell} if cell else {}
        wanted = {"value": expression} if expression else {}
        request = client.execute(
            code, user_expressions=wanted, allow_stdin=False, stop_on_error=False
        )
        while True:
            try:
                reply = client.get_shell_msg(timeout=0.2)
            except Empty:
                if manager.is_alive():
                    continue
                raise AgentError(
                    "The new kernel died, perhaps for lack of memory. Yours is untouched."
                ) from None
            if reply["parent_header"].get("msg_id") == request:
                return _outcome(reply["content"])

    manager.start_kernel(cwd=str(folder), env=environment, stdout=DEVNULL, stderr=DEVNULL)
    try:
        client = manager.client()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            yield execute
        finally:
            client.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)


def _outcome(content: Mapping[str, Any]) -> dict[str, str]:
    import ast

    if content["status"] != "ok":
        name, text = content.get("ename", "Error"), ANSI.sub("", content.get("evalue", ""))
        return {"failure": one_line(text if name == "AgentError" else f"{name}: {text}", 300)}
    if (value := content.get("user_expressions", {}).get("value")) is None:
        return {}
    if value["status"] != "ok":
        raise AgentError(f"The new kernel's variables could not be read ({value['evalue']}).")
    return {"value": ast.literal_eval(value["data"]["text/plain"])}
