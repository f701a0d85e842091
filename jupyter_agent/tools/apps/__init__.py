"""Looking at an app: the widgets of this kernel, or a PySide6 program."""

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Result
from jupyter_agent.files import paths


def _program(name: str) -> tuple[str, str] | None:
    """The file and the class in `app.py` or `app.py:Window`."""
    stem, suffix, rest = name.rpartition(".py")
    return (stem + suffix, rest[1:]) if suffix and rest[:1] in ("", ":") else None


def _probes(ctx: ToolContext, name: str, actions: list[str] | None) -> Assessment:
    from jupyter_agent.tools.apps.actions import parse

    parse(actions or [])
    body = "\n".join([name, *(actions or [])])
    if program := _program(name):
        read = paths.assess_read(ctx, program[0])
        return Assessment(
            frozenset({Effect.PROCESS}),
            Ask.YES if read.ask is Ask.NO else read.ask,
            read.refusal,
            title=f"Run {program[0]} off screen?",
            body=body,
            notes=("It runs in its own process, and can do anything that you can.", *read.notes),
        )
    if not actions:
        return Assessment()
    note = "The widgets' callbacks will run. /undo cannot take back what they do."
    return Assessment(
        frozenset({Effect.MEMORY}), Ask.YES, title=f"Operate {name}?", body=body, notes=(note,)
    )


@tool(mutates=True, headline="Probing {name}", effects=_probes, replays=True)
def probe_app(ctx: ToolContext, name: str, actions: list[str] | None = None) -> Result:
    """Report the widgets of an ipywidgets variable or PySide6 file (app.py[:Class]), after
    actions: "click LABEL", "set LABEL=VALUE"."""
    from jupyter_agent.tools.apps import notebook_widgets, qt
    from jupyter_agent.tools.apps.actions import parse

    if program := _program(name):
        return qt.probe(ctx, *program, parse(actions or []))
    return notebook_widgets.probe(ctx, name, parse(actions or []))


TOOLS = (probe_app,)
