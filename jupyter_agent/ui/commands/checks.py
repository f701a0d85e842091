"""/check and /code: what the record of what ran can tell."""

from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.text import one_line
from jupyter_agent.history.check_tool import IS_FRESH, TITLE
from jupyter_agent.ui import blocks
from jupyter_agent.ui.commands.command import command, with_code
from jupyter_agent.ui.commands.history import save_export
from jupyter_agent.ui.markup import fenced

if TYPE_CHECKING:
    from jupyter_agent.history.check import Check, Difference
    from jupyter_agent.history.fresh_kernel import Verified
    from jupyter_agent.session import Session

RUN = Choice("run", "Run it", ("approve", "run", "yes", "y"))
CANCEL = Choice("cancel", "Cancel", ("deny", "no", "n"))
RERUN = "Run out-of-date cells"  # the extension knows the button by this label
CODE_USAGE = "/code takes the names of variables, and optionally `--save FILE.py` or `FILE.ipynb`."


@command("/check", "[--run]", "Say whether Restart and Run All would rebuild this kernel.")
def check(session: "Session", argument: str) -> str:
    from jupyter_agent.history import report

    if argument not in ("", "--run"):
        raise AgentError("/check takes only `--run`, which tries it in a new kernel.")
    found, source = session.timeline.status.check()
    if not argument:
        session.view.say(as_markdown(report.of_check(found, source)))
        offer_rerun(session, found)
        return ""
    verified = _run_fresh(session, found)
    return as_markdown(report.of_run(verified, source)) if verified else "Nothing was run."


def differences(session: "Session", run: bool) -> list["Difference"]:
    """For `jupyter_agent.check`."""
    if session.shell.meta.get(IS_FRESH):
        return []
    with session.serving(session.front_end.cell_id):
        found = session.timeline.status.check()[0]
        if not run:
            return list(found.differences)
        verified = _run_fresh(session, found)
    if verified is None:
        raise AgentError("The check was cancelled, and nothing was run.")
    return list(verified.differences)


def as_markdown(lines: list[str]) -> str:
    items = (
        f"- {with_code(line[2:])}" if line.startswith("- ") else f"\n{with_code(line)}\n"
        for line in lines
    )
    return "\n".join(items).strip()


def offer_rerun(session: "Session", found: "Check") -> None:
    if session.link.live and found.cells_to_mend():
        button = f'<div class="ja-footer">{blocks.button("rerun", "", RERUN)}</div>'
        session.view.show(blocks.piece(button, ""))


def _run_fresh(session: "Session", found: "Check") -> "Verified | None":
    from jupyter_agent.history.fresh_kernel import RUNS_AGAIN, concerns, run_fresh

    ctx, slot = session.context, None
    why, short = worries = concerns(ctx, found)
    if (notes := worries.notes) and ctx.options.approve != "all":
        answer = ctx.person.ask(
            Card(TITLE, (RUN, CANCEL), found.code(), "python", notes, stoppable=False)
        )
        if answer is None and why:
            raise AgentError(
                f"Nothing was run, since an unattended run cannot ask you. {why} {RUNS_AGAIN} "
                "Set approve=all to allow it."
            )
        if answer and answer.choice == CANCEL.key:
            return None
    if short:
        session.emit(Notice(short, warning=True))
    if why and ctx.options.approve == "all":
        session.emit(
            Notice("The check repeats what the cells do to files, databases and the network.")
        )

    def progress(text: str, fraction: float) -> None:
        nonlocal slot
        slot = session.view.show(blocks.status(text, fraction, ""), slot)

    try:
        return run_fresh(ctx, found, session.history, session.folder, progress)
    finally:
        if slot:
            session.view.show(blocks.piece("", ""), slot)


@command("/code", "NAME… [--save PATH]", "Give only the code that made these variables.")
def code(session: "Session", argument: str) -> str:
    from jupyter_agent.history.slices import Slice
    from jupyter_agent.ui.exports import as_notebook, as_script

    names, path = _names_and_path(argument)
    steps = session.timeline.steps
    steps.catch_up()
    for name in names:
        if name not in (variables := session.context.kernel.variables()):
            close = get_close_matches(name, variables, 1, 0.75)
            hint = f"Did you mean {close[0]}?" if close else "`%whos` lists them."
            raise AgentError(f"There is no variable named {one_line(name, 60)}. {hint}")
    found = Slice(steps.log, names)
    cells = found.cells(steps.turns)
    script, problems = as_script(cells, f"# The code that made {', '.join(names)}.\n")
    if path is None:
        reply = fenced(script.rstrip(), "python")
    else:
        reply = save_export(
            session, path, script if path.suffix.lower() == ".py" else as_notebook(cells)
        )
    return "\n\n".join([reply, *map(with_code, (*found.warnings, *problems))])


def _names_and_path(argument: str) -> tuple[list[str], Path | None]:
    names, flag, rest = argument.partition("--save")
    words = [word.lstrip("@") for word in names.replace(",", " ").split()]
    target = rest.lstrip("=").strip().strip("\"'")
    if not words or (flag and Path(target).suffix.lower() not in (".py", ".ipynb")):
        raise AgentError(CODE_USAGE)
    return list(dict.fromkeys(words)), Path(target) if flag else None


COMMANDS = (check, code)
