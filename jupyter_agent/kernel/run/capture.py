"""Recording a script's output while showing it, within limits that keep the browser alive."""

import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from jupyter_agent.core.charts import MOST_IMAGES, Chart, is_chart
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import Image
from jupyter_agent.core.text import ANSI
from jupyter_agent.kernel.run.children import ChildPipe
from jupyter_agent.kernel.run.patches import replaced
from jupyter_agent.kernel.run.repeats import Repeats, tally

SHOWN_CHARACTERS = 50_000
TAIL_CHARACTERS = 5_000
REDRAWN_CHARACTERS = 5_000_000  # a progress bar for over an hour
LARGEST_DISPLAY = 8_000_000
ALL_DISPLAYS = 24_000_000
MOST_DISPLAYS = 100
MOST_SWITCHES = 100  # between stdout and stderr; each is a message, and servers limit their rate
OWN_DISPLAY = "ja-"  # the start of the view's display ids
DRAWS = lazy_regex(r"<(?:img|svg|canvas|iframe|script|video|audio|object|embed)\b", re.IGNORECASE)
WIDGET = "application/vnd.jupyter.widget-view+json"
# Threads of these do work that a script hands them, whenever they were started.
WORKERS = frozenset({"asyncio", "concurrent", "distributed", "ipykernel", "multiprocessing"})

OVERWRITTEN = lazy_regex(r"(?m)^[^\n]*\r(?=[^\r\n])")
LINE_UP = "\x1b[A"  # how a nested progress bar goes back
ENCODED = lazy_regex(r"[A-Za-z0-9+/]{400,}={0,2}")
BARE_OBJECT = lazy_regex(r"<[\w.]+ (?:object|at 0x)[^>]*>|$")


class Capture:
    def __init__(self, redact: Callable[[str], str], show: bool) -> None:
        """Charts show even without `show`."""
        self._redact, self._show = redact, show
        self._parts: list[str] = []  # each output, as the model reads it
        self._written, self._tail, self._displayed, self._displays = 0, "", 0, 0
        self.outputs: list[dict[str, Any]] = []
        self.images: list[Image] = []
        self._places: dict[str | None, int] = {}  # of displays that can be updated
        self._streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self._pipes = {n: ChildPipe(s) for n, s in self._streams.items() if ChildPipe.feeds(s)}
        self._switches, self._redrawn, self._lock = 0, 0, threading.RLock()
        self._bystanders, self._repeats = _bystanders(), Repeats()

    @property
    def text(self) -> str:
        """As a terminal would have left it, and with no base64."""
        text = OVERWRITTEN.sub("", ANSI.sub("", "".join(self._parts)).replace("\r\n", "\n"))
        return ENCODED.sub(_without_encoding, text).strip("\n")

    @contextmanager
    def listening(self, publisher: Any) -> Iterator[None]:
        with ExitStack() as stack:
            for name, stream in self._streams.items():
                stack.enter_context(replaced(stream, "write", self._writer(name, stream.write)))
            stack.enter_context(replaced(publisher, "publish", self._publisher(publisher.publish)))
            # It would wipe the whole turn from the cell.
            stack.enter_context(replaced(publisher, "clear_output", lambda wait=False: None))
            yield
            self._hear_children()

    def restore_streams(self) -> None:
        """A script that fails while it has them redirected would silence the user's cells."""
        sys.stdout, sys.stderr = self._streams.values()

    def finish(self) -> None:
        """Show the end of output that was too long to show whole."""
        if (unseen := self._written - SHOWN_CHARACTERS) > 0:
            left_out = unseen - len(self._tail)
            gap = f"\n[… {left_out:,} characters left out …]\n" if left_out else ""
            self._keep("stdout", self._redact(gap + self._tail), sys.stdout.write)
        if repeated := self._repeats.repeated():
            whole = [(self._redact(text), count) for text, count in repeated]  # before it is cut
            self._keep("stderr", tally(whole), sys.stderr.write)
        if (unseen := self._displays - MOST_DISPLAYS) > 0:
            self._keep("stdout", f"[{unseen:,} more displays left out]\n", sys.stdout.write)

    def release(self, publisher: Any, show: bool) -> None:
        """Show what was recorded under `displays_held`."""
        for output in self.outputs:
            if "data" in output and (show or is_chart(output["data"])):
                publisher.publish(output["data"], output["metadata"])
            elif "text" in output and show:
                (stream := self._streams[output["name"]]).write(output["text"])
                stream.flush()

    def _hear_children(self) -> None:
        for pipe in self._pipes.values():
            pipe.catch_up()

    def _writer(self, name: str, write: Callable[[str], object]) -> Callable[[str], int]:
        def keep(text: str) -> None:
            if "\r" in text:
                text = OVERWRITTEN.sub("\r", text)
            room = max(SHOWN_CHARACTERS - self._written, 0)
            self._written += len(text)
            if room and text:
                erased = self._keep(name, self._redact(text[: room + 1000])[:room], write)
                self._redrawn += erased
                if len(text) <= room and self._redrawn < REDRAWN_CHARACTERS:
                    self._written -= erased
            if len(text) > room:
                self._tail = (self._tail + text[room:][-TAIL_CHARACTERS:])[-TAIL_CHARACTERS:]

        def recording(text: str) -> int:
            if not isinstance(text, str):
                raise TypeError(f"write() argument must be str, not {type(text).__name__}")
            if threading.current_thread() in self._bystanders:
                write(text)
            elif name == "stderr" and self._repeats.is_repeat(text, sys._getframe(1)):
                pass
            elif not (pipe := self._pipes.get(name)):
                keep(text)
            elif pipe.forked:  # what this copy of the capture kept would be lost with it
                if not pipe.send(self._redact(text)):
                    keep(text)
            else:
                self._hear_children()
                pipe.copy(text, keep)
            return len(text)

        return recording

    def _keep(self, name: str, text: str, write: Callable[[str], object]) -> int:
        """Returns how many characters the text has erased."""
        text = text.encode(errors="replace").decode()  # a lone surrogate cannot be sent or saved
        with self._lock:
            last = self.outputs[-1].get("name") if self.outputs else None
            if last != name:
                self.outputs.append({"output_type": "stream", "name": name})
                self._parts.append("")
            before = self._parts[-1]
            self.outputs[-1]["text"] = self._parts[-1] = after = _continued(before, text)
        if self._show:
            if last and last != name and self._switches < MOST_SWITCHES:
                self._switches += 1
                self._streams[last].flush()  # each stream has its own buffer
            write(text)
        return len(before) + len(text) - len(after)

    def _publisher(self, publish: Callable[..., None]) -> Callable[..., None]:
        def recording(data: Mapping[str, Any], metadata: Any = None, **how: Any) -> None:
            if _is_own(how):
                return publish(data, metadata, **how)
            self._displays += not how.get("update")
            if self._displays > MOST_DISPLAYS:
                return None
            data = self._bounded(data, bool(how.get("update")))
            self._record(data, metadata or {}, how)
            if self._show or is_chart(data):
                publish(data, metadata, **how)
            return None

        return recording

    def _bounded(self, data: Mapping[str, Any], update: bool) -> dict[str, Any]:
        from base64 import b64encode

        data = {k: b64encode(v).decode() if isinstance(v, bytes) else v for k, v in data.items()}
        size = sum(len(str(value)) for value in data.values())
        if size > LARGEST_DISPLAY or self._displayed + size > ALL_DISPLAYS:
            return {"text/plain": f"[An output of {size / 1e6:,.0f} MB was too large to show]"}
        self._displayed += 0 if update else size
        if len(plain := str(data.get("text/plain", ""))) > SHOWN_CHARACTERS:
            gap = f"\n[… {len(plain) - SHOWN_CHARACTERS:,} characters left out …]\n"
            head = plain[: SHOWN_CHARACTERS - TAIL_CHARACTERS]
            data["text/plain"] = head + gap + plain[-TAIL_CHARACTERS:]
        return {k: self._redact(v) if isinstance(v, str) else v for k, v in data.items()}

    def _record(
        self, data: dict[str, Any], metadata: Mapping[str, Any], how: Mapping[str, Any]
    ) -> None:
        name = (how.get("transient") or {}).get("display_id")
        shown = {"output_type": "display_data", "data": data, "metadata": metadata}
        text = self._for_model(data)[:SHOWN_CHARACTERS] + "\n"
        with self._lock:
            if not (how.get("update") and name in self._places):
                self._places[name] = len(self.outputs)
                self.outputs.append({})
                self._parts.append("")
            self.outputs[self._places[name]], self._parts[self._places[name]] = shown, text

    def _for_model(self, data: dict[str, Any]) -> str:
        """Keeps a display's image if it can be sent, and returns its text."""
        text = str(data.get("text/plain", ""))
        if BARE_OBJECT.match(text):
            text = str(data.get("text/markdown") or _words(data.get("text/html", "")) or text)
        chart = Chart(data)
        if chart.for_model and len(self.images) < MOST_IMAGES:
            self.images.append(chart.for_model)
            return text
        if chart.structure:
            return f"[{chart.structure}]"
        if WIDGET in data:  # a progress bar, for one, says 0% here
            return f"[A live widget, which began as: {text}]"
        forms = sorted(data.keys() - {"text/plain"})
        if forms == ["text/html"] and not DRAWS.search(str(data["text/html"])):
            return text  # rich, for one, displays an empty <pre>
        if forms and (is_chart(data) or not text):
            return f"[Displayed as {forms[0]}, which you cannot see] {text}".rstrip()
        return text


@contextmanager
def displays_held(publisher: Any) -> Iterator[None]:
    """Nothing reaches the page but the agent's own view."""

    def own_only(data: Mapping[str, Any], metadata: Any = None, **how: Any) -> None:
        if _is_own(how):
            publish(data, metadata, **how)

    publish = publisher.publish
    with replaced(publisher, "publish", own_only):
        yield


def _is_own(how: Mapping[str, Any]) -> bool:
    return str((how.get("transient") or {}).get("display_id")).startswith(OWN_DISPLAY)


def _bystanders() -> set[threading.Thread]:
    """Threads that were busy with something else before the script began."""
    return {
        thread
        for thread in threading.enumerate()
        if thread is not threading.current_thread()
        and _package(getattr(thread, "_target", None) or thread) not in WORKERS
    }


def _package(code: object) -> str:
    return str(getattr(code, "__module__", "")).partition(".")[0]


def _continued(before: str, text: str) -> str:
    """Printed text with more after it, less the lines that this draws over."""
    if LINE_UP in text and not text.replace(LINE_UP, ""):
        return before.rsplit("\n", text.count(LINE_UP))[0]
    if "\r" not in text and not before.endswith("\r"):
        return before + text
    start = before.rfind("\n") + 1
    return before[:start] + OVERWRITTEN.sub("", before[start:] + text)


def _words(markup: object) -> str:
    import html

    import nh3

    spaced = " ".join(str(markup)[:200_000].split()).replace("</tr>", "\n").replace("<", " <")
    text = html.unescape(nh3.clean(spaced, tags=set()))
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _without_encoding(match: re.Match[str]) -> str:
    varied = len(set(match[0])) > 40  # more than the letters of a gene or a protein
    return f"[{len(match[0]):,} characters of base64]" if varied else match[0]
