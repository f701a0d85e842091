"""`jupyter agent`: a notebook's history from the command line."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Sequence
from importlib import import_module, metadata
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.text import counted, one_line
from jupyter_agent.core.turn import SIDEBAR, Turn
from jupyter_agent.history.step_code import listing, repeatable
from jupyter_agent.memory.saved import SavedNotebook, write_atomically
from jupyter_agent.memory.store import History
from jupyter_agent.memory.strip import strip_all, strip_results
from jupyter_agent.memory.trust import Signer, user_data_folder
from jupyter_agent.ui import transcript
from jupyter_agent.ui.exports import FORMS, exported
from jupyter_agent.ui.markup import visible

AddOption = Callable[..., argparse.Action]
NOT_JUDGED = "Not checked: a sidebar's answer may be stale. /history in the notebook can tell."


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if words[:1] == ["eval"]:  # its arguments, --help included, are its own
            return int(import_module("jupyter_agent.evaluation").main(words[1:]))
        arguments = _parser().parse_args(words)
        return int(arguments.action(arguments))
    except AgentError as error:
        _warn(str(error))
        return 1
    except BrokenPipeError:  # as under `| head`
        return 1
    except KeyboardInterrupt:
        return 130


def run(arguments: argparse.Namespace) -> int:
    """Execute a notebook in place, and move its history into its metadata."""
    from jupyter_agent.cli_run import run_notebook

    done = run_notebook(arguments.notebook, check=arguments.check, kernel=arguments.kernel)
    for line in filter(None, (*done.history.problems, *done.stale, done.failure)):
        _warn(line)
    if done.failure or (arguments.check and (done.stale or done.history.problems)):
        return 1
    turns = counted(len(done.history.turns()), "turn")
    if arguments.check:
        print(f"{arguments.notebook} ran, and none of its %agent cells is stale.")
        if unchecked := sum(turn.origin == SIDEBAR for turn in done.history.turns()):
            _warn(
                f"Not checked: {counted(unchecked, 'sidebar turn')}, since sidebar prompts are "
                "not run again."
            )
    else:
        print(f"{arguments.notebook} ran, and holds {turns}.")
    return 0


def history(arguments: argparse.Namespace) -> int:
    """List a notebook's turns."""
    stored = _history(SavedNotebook.read(arguments.notebook))
    if arguments.json:
        print(json.dumps(stored.stored(), indent=1))
        return 0
    for number, turn in enumerate(stored.turns(), 1):
        stale = turn.stale and f"This answer is stale: {turn.stale}"
        lines = (
            f"{number}. {turn.prompt}",
            turn.answer or turn.reason,
            stale or NOT_JUDGED * _needs_a_kernel(turn),
            transcript.facts(turn),
        )
        print(visible("\n   ".join(one_line(line, 240) for line in lines if line)))
    if not stored.turns():
        print(f"{arguments.notebook} has no turns.")
    return 0


def _needs_a_kernel(turn: Turn) -> bool:
    """A sidebar's answer is never replayed, so it is judged only once its cells have run."""
    return turn.origin == SIDEBAR and bool(turn.sources)


def export(arguments: argparse.Namespace) -> int:
    """Write the conversation as a document, or the notebook as plain code."""
    notebook, output = SavedNotebook.read(arguments.notebook), arguments.output
    stored = _history(notebook)
    form = arguments.to or (FORMS.get(output.suffix.lower()) if output else None) or "markdown"
    if output and output.resolve() == arguments.notebook.resolve():
        raise AgentError("The export would overwrite the notebook. Give --output another name.")
    text, warnings = exported(form, stored, notebook.cells(), notebook)
    for warning in warnings:
        _warn(warning)
    if form in ("markdown", "html") and (count := sum(map(_needs_a_kernel, stored.turns()))):
        _warn(f"It holds {counted(count, 'answer')} from the sidebar. {NOT_JUDGED}")
    if output:
        write_atomically(output, text.encode(errors="backslashreplace"))
    else:
        _emit((visible(text) if sys.stdout.isatty() else text).encode(errors="backslashreplace"))
    return 0


def strip(arguments: argparse.Namespace) -> int:
    """Remove the history. With no notebook, filter standard input, as git wants."""
    stripper = strip_results if arguments.results else strip_all
    for path in arguments.notebooks or [Path("-")]:
        if path != Path("-"):
            stripper(notebook := SavedNotebook.read(path))
            notebook.write(path)
        elif content := sys.stdin.buffer.read():
            stripper(notebook := SavedNotebook(content, "The input"))
            _emit(notebook.content())
    return 0


def trust(arguments: argparse.Namespace) -> int:
    """Review a notebook's recorded code and trust it, so that it runs again without asking."""
    notebook, signer = SavedNotebook.read(arguments.notebook), Signer(user_data_folder())
    stored = _history(notebook)
    if stored.locked:
        raise AgentError("No code was trusted, since the history cannot be read.")
    records = {turn.id: stored.record(turn.id) or {} for turn in stored.turns()}
    foreign = [turn for turn in stored.turns() if not signer.trusts(records[turn.id])]
    if not foreign:
        print(f"{arguments.notebook} has no untrusted code.")
        return 0
    signer.require_lasting()
    for turn in foreign:  # any tool may be one that replays, so every call is shown
        print(visible(listing(turn, repeatable(turn, lambda _: True))), end="\n\n")
    if not arguments.yes and not _confirmed(f"Trust {counted(len(foreign), 'turn')}? [y/N] "):
        raise AgentError("No code was trusted. Answer y, or pass --yes.")
    for turn in foreign:
        stored.amend(turn.id, signature=signer.endorsed(records[turn.id]))
    notebook.store(stored)
    notebook.write(arguments.notebook)
    print(f"Trusted {counted(len(foreign), 'turn')} in {arguments.notebook}.")
    return 0


def merge(arguments: argparse.Namespace) -> int:
    """Merge two branches' notebooks, as a git merge driver. The result goes to OURS."""
    from jupyter_agent.memory.merge import Merge

    ours, theirs = SavedNotebook.read(arguments.ours), SavedNotebook.read(arguments.theirs)
    # Git gives an empty base where both branches have added the file.
    is_new = arguments.base.is_file() and not arguments.base.stat().st_size
    conflicts = Merge(
        None if is_new else SavedNotebook.read(arguments.base), ours, theirs
    ).conflicts
    ours.write(arguments.ours)
    for conflict in conflicts:
        _warn(conflict)
    return 1 if conflicts else 0


def doctor(_arguments: argparse.Namespace) -> int:
    """Check the installation, and name the remedy for each fault."""
    from jupyter_agent.ui.doctor import in_terminal

    lines, healthy = in_terminal()
    print(visible("\n".join(lines)))
    return 0 if healthy else 1


def mcp(arguments: argparse.Namespace) -> int:
    """Run the stdio MCP server that lets a coding agent use notebooks that ran /serve."""
    from jupyter_agent.serving import bridge, directory

    if not 0 < arguments.wait <= 86_400:
        raise AgentError("--wait takes a number of seconds, above 0 and up to 86400.")
    folder = arguments.runtime_dir or directory.runtime_folder()
    bridge.run(folder, arguments.notebook, arguments.wait)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jupyter agent")
    version = metadata.version("jupyter-kernel-agent")
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(action: Callable[[argparse.Namespace], int], notebook: bool = True) -> AddOption:
        command = commands.add_parser(
            action.__name__, help=action.__doc__, description=action.__doc__
        )
        command.set_defaults(action=action)
        if notebook:
            command.add_argument("notebook", type=Path)
        return command.add_argument

    option = add(run)
    option(
        "--check",
        action="store_true",
        help="call no model and save nothing; fail if an answer is stale",
    )
    option("--kernel", help="the kernel's name, in place of the notebook's own")
    add(history)("--json", action="store_true", help="print the stored records")
    option = add(export)
    option("--to", choices=FORMS.values(), help="default: by the output's suffix, or markdown")
    option("-o", "--output", type=Path, help="default: standard output")
    option = add(strip, notebook=False)
    option("notebooks", type=Path, nargs="*", metavar="notebook")
    option(
        "--results",
        action="store_true",
        help="remove only results and answers; prompts and code stay, and still replay",
    )
    add(trust)("-y", "--yes", action="store_true", help="trust without asking")
    option = add(merge, notebook=False)
    for side in ("base", "ours", "theirs"):
        option(side, type=Path, metavar=side.upper())
    add(doctor, notebook=False)
    option = add(mcp, notebook=False)
    option("--notebook", default="", metavar="PATH", help="offer only this notebook")
    option(
        "--wait",
        type=float,
        default=45,
        metavar="SECONDS",
        help="how long a call waits before it answers `still running` (default: 45)",
    )
    option("--runtime-dir", type=Path, help="default: that of `jupyter --runtime-dir`")
    commands.add_parser("eval", help="Measure a model on data-analysis tasks.")
    return parser


def _history(notebook: SavedNotebook) -> History:
    stored = notebook.history()
    for problem in stored.problems:
        _warn(problem)
    return stored


def _confirmed(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _emit(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AgentError(f"Cannot write the output: {error.strerror}.") from None


def _warn(line: str) -> None:
    print(visible(line), file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
