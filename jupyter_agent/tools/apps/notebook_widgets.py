"""The ipywidgets of this kernel: their tree, and acting on them as a person would."""

import json
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from jupyter_agent.context import ToolContext
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import MASK, is_secret_name
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import Outcome, Result
from jupyter_agent.core.undo import Irreversible
from jupyter_agent.tools.apps.actions import Action

MOST_WIDGETS, DEEPEST = 200, 30
PICKERS: Mapping[str, Callable[[str], object]] = {
    "DatePicker": date.fromisoformat,
    "TimePicker": time.fromisoformat,
    "DatetimePicker": datetime.fromisoformat,
    "NaiveDatetimePicker": datetime.fromisoformat,
}


@frozen
class Node:
    widget: Any
    depth: int
    hidden: bool
    page: str  # the tab or section that it is on, if that is its parent's kind

    @property
    def label(self) -> str:
        return str(
            getattr(self.widget, "description", "") or getattr(self.widget, "placeholder", "")
        ).strip("\u200b ")


def probe(ctx: ToolContext, name: str, actions: Sequence[Action]) -> Result:
    root = _root(ctx.kernel.namespace, name)
    lines: list[str] = []
    errors: list[str] = []
    printed: list[str] = []
    done = 0
    for action in actions:
        try:
            act = _prepared(_find(ctx.kernel.namespace, _nodes(root), action.target), action.value)
        except ToolError as error:
            errors.append(f"{error} ({done} of {counted(len(actions), 'action')} done.)")
            break
        ctx.record(Irreversible(f"what the callbacks of {name} did"))
        with _watching(ctx.kernel.shell, printed, errors):
            act()
        done += 1
        if errors:
            errors.append(f"(That was action {done} of {len(actions)}.)")
            break
    nodes = _nodes(root)
    lines += [f"{'  ' * node.depth}#{n} {_described(node)}" for n, node in enumerate(nodes, 1)]
    if len(nodes) == MOST_WIDGETS:
        lines.append(f"(Only the first {MOST_WIDGETS} widgets are listed.)")
    if output := "".join(printed).strip():
        lines += ["The callbacks showed:", head_and_tail(output, 3000)]
    lines += [head_and_tail(error, 3000) for error in errors]
    summary = f"{name}: {counted(len(nodes), 'widget')}" + (", and an error" if errors else "")
    outcome = Outcome.ERROR if errors else Outcome.OK
    return Result(head_and_tail("\n".join(lines), 16_000), summary, outcome, restored=not done)


def _is(value: object, *classes: str) -> bool:
    """Without importing ipywidgets: if the user has not, there are no widgets."""
    module = sys.modules.get("ipywidgets")
    return any(isinstance(value, getattr(module, name, ())) for name in classes)


def _root(namespace: Mapping[str, Any], name: str) -> Any:
    first, *attributes = name.split(".")
    value = namespace.get(first)
    for attribute in attributes:  # by their dictionaries, so that no property runs
        value = getattr(value, "__dict__", {}).get(attribute)
    for candidate in (value, getattr(value, "__dict__", {}).get("widget")):  # as @interact leaves
        if _is(candidate, "DOMWidget"):
            return candidate
    known = [n for n, value in namespace.items() if n[:1] != "_" and _is(value, "DOMWidget")]
    raise ToolError(f"{name} is not a widget. Widgets here: {', '.join(known[:30]) or 'none'}.")


def _nodes(root: Any) -> list[Node]:
    return list(islice(_walk(root, 0, hidden=False, page=""), MOST_WIDGETS))


def _walk(widget: Any, depth: int, hidden: bool, page: str) -> Iterator[Node]:
    layout = getattr(widget, "layout", None)
    hidden = hidden or widget.comm is None or getattr(layout, "display", "") == "none"
    hidden = hidden or getattr(layout, "visibility", "") == "hidden"
    yield Node(widget, depth, hidden, page)
    paged = _is(widget, "Tab", "Accordion", "Stack")
    for index, child in enumerate(getattr(widget, "children", ()) if depth < DEEPEST else ()):
        if _is(child, "Widget"):
            title = (widget.get_title(index) or str(index)) if paged else ""
            closed = paged and widget.selected_index != index
            yield from _walk(child, depth + 1, hidden or closed, title)


def _described(node: Node) -> str:
    widget = node.widget
    parts = [type(widget).__name__] + ([repr(one_line(node.label, 60))] if node.label else [])
    if node.page:
        parts.append(f"on page {node.page!r}")
    if widget.has_trait("value"):
        parts.append(f"value={_value(node)}")
    if widget.has_trait("min") and widget.min is not None:
        parts.append(f"range={widget.min}..{widget.max}")
    if widget.has_trait("_options_labels"):
        parts.append(f"options={one_line(repr(list(widget._options_labels)), 200)}")
    if _is(widget, "Output"):
        shown = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in widget.outputs]
        parts += [f"shows={one_line(' '.join(shown), 200)!r}"] if shown else []
    parts.append("hidden" if node.hidden else "visible")
    return " ".join(parts + ["disabled"] * bool(getattr(widget, "disabled", False)))


def _value(node: Node) -> str:
    value = node.widget.value
    if _is(node.widget, "Password") or (isinstance(value, str) and is_secret_name(node.label)):
        return MASK if value else "''"
    if isinstance(value, bytes | memoryview):
        return counted(len(value), "byte")
    return one_line(repr(value), 200)


def _find(namespace: Mapping[str, Any], nodes: Sequence[Node], target: str) -> Node:
    def plain(label: str) -> str:
        return label.strip(": ").casefold()

    found = [
        (number, node)
        for number, node in enumerate(nodes, 1)
        if plain(target) in (f"#{number}", plain(node.label))
        or namespace.get(target) is node.widget
    ]
    found = [(number, node) for number, node in found if not node.hidden] or found
    if len(found) != 1:
        problem = "Several widgets are" if found else "No widget is"
        raise ToolError(f"{problem} called {target!r}. Use a number, such as #2.")
    node = found[0][1]
    if node.hidden or getattr(node.widget, "disabled", False):
        raise ToolError(
            f"{target!r} is {'hidden' if node.hidden else 'disabled'}, so it cannot be used."
        )
    return node


def _prepared(node: Node, text: str | None) -> Callable[[], object]:
    widget, kind = node.widget, type(node.widget).__name__
    if text is None:
        if _is(widget, "Button"):
            return lambda: widget.click()
        if _is(widget, "Checkbox", "ToggleButton"):
            return lambda: setattr(widget, "value", not widget.value)
        raise ToolError(f"A {kind} cannot be clicked. Use set.")
    try:
        trait, value = _entry(widget, text)
    except ValueError:
        raise ToolError(f"{one_line(text, 60)!r} is not a valid value for this {kind}.") from None
    return lambda: setattr(widget, trait, value)


def _entry(widget: Any, text: str) -> tuple[str, object]:
    if _is(widget, "Tab", "Accordion", "Stack"):
        pages = [title or str(index) for index, title in enumerate(widget.titles)]
        return "selected_index", pages.index(text)
    if widget.has_trait("_options_labels"):
        labels = list(widget._options_labels)
        if isinstance(widget.index, tuple):
            chosen = json.loads(text) if text.startswith("[") else text.split(",")
            return "index", tuple(labels.index(str(label).strip()) for label in chosen)
        return "index", labels.index(text)
    if not widget.has_trait("value") or _is(widget, "Label", "HTML", "HTMLMath", "Image"):
        raise ValueError(text)
    for picker, read in PICKERS.items():
        if _is(widget, picker):
            return "value", read(text)
    if isinstance(widget.value, str):
        return "value", text
    return "value", json.loads(text.lower() if isinstance(widget.value, bool) else text)


@contextmanager
def _watching(shell: Any, printed: list[str], errors: list[str]) -> Iterator[None]:
    """Note what callbacks show and raise. Buttons and Outputs hand their errors to the shell."""

    def failed(exception: Any = None, *_rest: Any, **_options: Any) -> None:
        error = (exception or sys.exc_info())[1]
        if isinstance(error, KeyboardInterrupt):
            stops.append(error)
        text = "".join(traceback.format_exception(error, limit=-3))
        errors.append(f"A callback raised:\n{text.rstrip()}")

    def write(text: str) -> Any:
        printed.append(text)
        return original_write(text)

    def publish(data: Mapping[str, Any], *rest: Any, **options: Any) -> Any:
        printed.append(f"{data.get('text/plain', '')}\n")
        return original_publish(data, *rest, **options)

    stops: list[KeyboardInterrupt] = []
    original_write, original_publish = sys.stdout.write, shell.display_pub.publish
    with ExitStack() as stack:
        stack.enter_context(_replaced(shell, "showtraceback", failed))
        stack.enter_context(_replaced(sys.stdout, "write", write))
        stack.enter_context(_replaced(shell.display_pub, "publish", publish))
        try:
            yield
        except (Exception, SystemExit):
            failed()
    if stops:  # an Output widget swallowed the user's Stop
        raise stops[0]


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    own = vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        delattr(owner, name) if own is None else setattr(owner, name, own)
