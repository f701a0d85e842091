"""What the model and the user are told once a script has ended."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from jupyter_agent.context import ToolContext
from jupyter_agent.core.charts import charts_in, is_chart
from jupyter_agent.core.events import Notice
from jupyter_agent.core.loading import frozen, lazy_regex
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.core.undo import Undone
from jupyter_agent.kernel.describe import shape
from jupyter_agent.kernel.describe.variables import DATA
from jupyter_agent.kernel.live import ScriptRun
from jupyter_agent.kernel.objects.kinds import kind_of
from jupyter_agent.kernel.run.execution import Failure
from jupyter_agent.tools.script.unprinted import unprinted
from jupyter_agent.tools.script.verdicts import only_data, outside_of

if TYPE_CHECKING:
    from jupyter_agent.kernel.analysis.lookonly import Verdict
    from jupyter_agent.kernel.snapshots import Committed
    from jupyter_agent.tools.script.outside import SeenOutside

MODEL_CHARACTERS = 12_000
RECEIPTS = "Changed variables:"
NOT_WATCHED = "Anything else that it did, such as to a database, was not undone."
PREFERENCE = lazy_regex(r"\b(?:set_option|filterwarnings|simplefilter)\(")


@frozen
class Aftermath:
    """What is known of the state that a failed script left."""

    verdict: str  # it names nothing, so that it can be sent under share=schema
    receipts: tuple[str, ...]
    restored: bool


def succeeded(
    ctx: ToolContext,
    run: ScriptRun,
    committed: "Committed",
    verdict: "Verdict",
    seen: "SeenOutside | None",
) -> Result:
    text = head_and_tail(run.capture.text, MODEL_CHARACTERS) or "The script printed nothing."
    if _printed_no_value(run) and ctx.turn.rounds and ctx.agent.model.capabilities.loop == "code":
        values = unprinted(committed.bound, ctx.kernel.namespace, drew=bool(run.capture.outputs))
        text = "\n".join([text, *values])
    schema = ["The script ran. The user sees its output; you don't (share=schema)."]
    if ctx.options.share == "schema" and run.value is not None:
        schema.append(f"Last value: {shape(run.value, ctx.kernel.labels)}")
    remarks = seen.receipts() if seen else []
    if left := [*committed.left, *_lasting(seen)]:
        remarks.append(f"/undo cannot put back: {'; '.join(left)}.")
    if only_data(verdict) and PREFERENCE.search(run.source):
        remarks.append("Its display options and warning filters lasted for this script only.")
    if only_data(verdict) and verdict.restyles:
        remarks.append("Its chart style lasted for this script only.")
    return Result(
        "\n".join([text, *_chart_names(run), *_listed(committed.receipts), *remarks]),
        _summary(run),
        schema_text="\n".join([*schema, *_listed(committed.schema_receipts)]),
        receipts=(*committed.receipts, *remarks),
        outputs=tuple(run.capture.outputs),
    )


def aftermath(
    undone: Undone, verdict: "Verdict", seen: "SeenOutside | None", salvaged: list[str]
) -> Aftermath:
    """`seen` is None only for a script that was proved to stay in memory."""
    left = [*undone.left, *_lasting(seen)]
    receipts = [f"Put back: {', '.join(undone.restored)}."] if undone.restored else []
    receipts += [f"Not put back: {'; '.join(left)}."] if left else []
    if salvaged:
        names = one_line(", ".join(salvaged))
        receipts.append(f"What it had computed is kept in jupyter_agent.salvage: {names}.")
    state = (
        "Some of its changes may remain." if left else "It was rolled back, and changed nothing."
    )
    if seen:
        state = f"{state if left else 'Its variables were rolled back.'} {NOT_WATCHED}"
        if not seen.all_files_watched:
            receipts.append("The workspace has too many files to check them all for changes.")
        receipts += [*seen.uncommitted(), NOT_WATCHED]
    return Aftermath(state, tuple(receipts), restored=not (left or (seen and outside_of(verdict))))


def failed(
    ctx: ToolContext, run: ScriptRun, failure: Failure, after: Aftermath, show: bool
) -> Result:
    state = after.verdict
    withheld = f"{failure.kind} at {failure.place}; its message is withheld. {state}"
    stopped = isinstance(run.ending, KeyboardInterrupt)
    report = "The user stopped the script." if stopped else ctx.secrets.scrub(failure.report)
    if show and not run.ending:
        ctx.emit(Notice("", detail=report))
    error: Mapping[str, object] = {
        "output_type": "error",
        "ename": failure.kind,
        "evalue": ctx.secrets.scrub(failure.message),
        "traceback": report.splitlines(),
    }
    if failure.kind in ("FileNotFoundError", "NameError"):  # small models reload what is there
        loaded = [name for name, value in ctx.kernel.variables().items() if kind_of(value) in DATA]
        state += f" Data already in the kernel: {', '.join(loaded[:8])}." if loaded else ""
    printed = head_and_tail(run.capture.text, MODEL_CHARACTERS // 2)
    return Result(
        "\n".join(
            filter(None, [printed, report, state, *filter(NOT_WATCHED.__ne__, after.receipts)])
        ),
        "Stopped" if stopped else failure.line,
        Outcome.ERROR,
        schema_text=withheld,
        receipts=after.receipts,
        fingerprint=f"{failure.kind} at {failure.place}",
        outputs=(*run.capture.outputs, error),
        restored=after.restored,
    )


def _lasting(seen: "SeenOutside | None") -> list[str]:
    return [files] if seen and (files := seen.lasting()) else []


def _listed(receipts: tuple[str, ...]) -> list[str]:
    return [RECEIPTS, *receipts] if receipts else []


def _printed_no_value(run: ScriptRun) -> bool:
    return all(
        output.get("name") == "stderr" or is_chart(output.get("data", {}))
        for output in run.capture.outputs
    )


def _chart_names(run: ScriptRun) -> list[str]:
    """By which a report of any later turn can place them."""
    names = [chart.name for chart in charts_in(run.capture.outputs)]
    return [f"Drew {', '.join(names)}."] if names else []


def _summary(run: ScriptRun) -> str:
    outputs = run.capture.outputs
    lines = sum(len(output.get("text", "").splitlines()) for output in outputs)
    shown = [output["data"] for output in outputs if "data" in output]
    figures = sum(map(is_chart, shown))
    tables = sum("<table" in str(data.get("text/html", "")) for data in shown)
    counts = {"line": lines, "table": tables, "figure": figures}
    counts["result"] = max(len(shown) - figures - tables, 0)
    return ", ".join(counted(n, noun) for noun, n in counts.items() if n) or "No output"
