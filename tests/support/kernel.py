"""A real kernel, driven as a front end drives it."""

import ast
import contextlib
import itertools
import os
import socket
import sys
from dataclasses import dataclass, field

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

WIDGET = "application/vnd.jupyter.widget-view+json"
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 20
OWN_RANGE = range(10_000 + 1000 * WORKER, 11_000 + 1000 * WORKER)
# Two test runs at once begin at different places.
PORTS = itertools.islice(itertools.cycle(OWN_RANGE), os.getpid() * 37 % len(OWN_RANGE), None)
PATIENCE = int(os.environ.get("TEST_PATIENCE", 120))  # seconds of silence that mean a hang


def user_environment(home, model=None, /, **settings):
    """The environment of a user with an empty home, no keys, and the scripted model chosen."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("JUPYTER_", "JPY_", "OLLAMA_", "PYTEST_", "XDG_", "PYTHONDONT"))
        and not name.endswith(("_API_KEY", "_BASE_URL"))
    }
    if model:
        settings = {"model": "compatible:scripted", "base_url": model.url} | settings
        kept["OLLAMA_HOST"] = model.url.removesuffix("/v1")  # never a server of the machine's
    return (
        kept
        | {"HOME": str(home), "IPYTHONDIR": str(home / ".ipython")}
        | {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_DATA_DIR": str(home / "data")}
        | {"MPLCONFIGDIR": os.path.join(sys.prefix, "matplotlib-cache")}  # noqa: PTH118
        | {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}  # noqa: PTH120
        | {f"JUPYTER_AGENT_{name.upper()}": str(value) for name, value in settings.items()}
    )


@dataclass
class Run:
    """What one execution left in its cell."""

    id: str
    outputs: list = field(default_factory=list)
    cards: list = field(default_factory=list)  # the text of each card or typed prompt, in order
    status: str | None = None
    idle: bool = False

    @property
    def text(self):
        return "\n".join(
            output.get("text") or output.get("data", {}).get("text/plain") or self.error
            for output in self.outputs
        )

    @property
    def html(self):
        return "\n".join(output.get("data", {}).get("text/html", "") for output in self.outputs)

    @property
    def error(self):
        return "\n".join(line for output in self.outputs for line in output.get("traceback", ()))

    def data(self, mime_type):
        return [o["data"][mime_type] for o in self.outputs if mime_type in o.get("data", {})]


def own_ports():
    """Free ports that the system never hands out, from a range that is this worker's alone.

    Jupyter picks ports and binds them later, and another test's socket may take one meanwhile.
    """
    free = filter(is_free, PORTS)
    return {f"{name}_port": next(free) for name in ("shell", "iopub", "stdin", "control", "hb")}


def is_free(port):
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False


class Kernel:
    def __init__(self, folder, env, python=sys.executable, module="ipykernel_launcher"):
        self.folder, self.widgets = folder, {}
        self.manager = KernelManager(kernel_name="", cache_ports=False, **own_ports())
        self.manager._kernel_spec = KernelSpec(
            argv=[str(python), "-m", module, "-f", "{connection_file}"]
        )
        self.manager.start_kernel(cwd=str(folder), env=env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    def run(self, code, *, click=(), typed=(), cell=None, headless=False):
        """Execute a cell to its end.

        `click` answers cards in order, each a button's label or (label, text); it makes this a
        JupyterLab-like request. `typed` answers `input()` prompts. An unexpected card fails.
        """
        run = self.start(code, cell=cell or (f"cell-{os.urandom(4).hex()}" if click else None),
                         headless=headless)  # fmt: skip
        return self.finish(run, click=click, typed=typed)

    def start(self, code, *, cell=None, headless=False, metadata=None):
        content = {"code": code, "silent": False, "store_history": True, "user_expressions": {}}
        content |= {"allow_stdin": not headless, "stop_on_error": False}
        lab = {"cellId": cell, "deletedCells": [], "recordTiming": False} if cell else {}
        message = self.client.session.msg("execute_request", content, metadata=metadata or lab)
        self.client.shell_channel.send(message)
        return Run(message["header"]["msg_id"])

    def finish(self, run, *, click=(), typed=()):
        click, typed = list(click), list(typed)
        while asked := self.until(run, lambda: False):
            if not (answers := click if asked == "card" else typed):
                self.interrupt()
                self.finish(run)
                raise AssertionError(f"Unexpected card:\n{run.cards[-1]}")
            answer = answers.pop(0)
            if asked == "card":
                self.click(run, *([answer] if isinstance(answer, str) else answer))
            else:
                self.client.input(answer)
        while run.status is None:
            reply = self.client.get_shell_msg(timeout=PATIENCE)
            if reply["parent_header"]["msg_id"] == run.id:
                run.status = reply["content"]["status"]
        assert not click + typed, f"Never asked for {click + typed}:\n{run.text}"
        return run

    def until(self, run, condition):
        """Follow a run until the condition holds or it ends (None), or it asks (card, input)."""
        import zmq

        poller = zmq.Poller()
        poller.register(iopub := self.client.iopub_channel.socket, zmq.POLLIN)
        poller.register(self.client.stdin_channel.socket, zmq.POLLIN)
        while not (run.idle or condition()):
            ready = dict(poller.poll(PATIENCE * 1000))
            assert ready, f"The kernel went quiet:\n{run.text}"
            if iopub not in ready:
                run.cards.append(self.client.get_stdin_msg()["content"]["prompt"])
                return "input"
            if self.take(run, self.client.get_iopub_msg()):
                return "card"
        return None

    def take(self, run, message):
        kind, content = message["msg_type"], message["content"]
        if kind in ("comm_open", "comm_msg") and "state" in content["data"]:
            self.widgets.setdefault(content["comm_id"], {}).update(content["data"]["state"])
        elif kind == "comm_close":
            self.widgets.pop(content["comm_id"], None)
        elif kind == "update_display_data":
            for output in run.outputs:
                if output.get("transient") == content["transient"]:
                    output["data"] = content["data"]
        elif message["parent_header"].get("msg_id") != run.id:
            return False
        elif kind == "status":
            run.idle = content["execution_state"] == "idle"
        elif kind == "stream" and run.outputs and run.outputs[-1].get("name") == content["name"]:
            run.outputs[-1]["text"] += content["text"]
        elif kind in ("stream", "display_data", "execute_result", "error"):
            run.outputs.append({"output_type": kind, **content})
        shown = content.get("data", {}) if kind.endswith("display_data") else {}
        if WIDGET in shown and self.is_card(shown[WIDGET]["model_id"]):
            run.cards.append(shown["text/plain"])
            return True
        return False

    def is_card(self, widget):
        return "ja-card" in self.widgets.get(widget, {}).get("_dom_classes", ())

    def descendants(self, widget):
        yield widget, self.widgets[widget]
        for child in self.widgets[widget].get("children", ()):
            yield from self.descendants(child.removeprefix("IPY_MODEL_"))

    def card(self, run):
        views = [view["model_id"] for view in run.data(WIDGET) if self.is_card(view["model_id"])]
        return dict(self.descendants(views[-1]))

    def buttons(self, run):
        parts = self.card(run).items()
        return {s["description"]: w for w, s in parts if s["_model_name"] == "ButtonModel"}

    def click(self, run, label, text=None):
        buttons = self.buttons(run)
        if label not in buttons:
            self.interrupt()
            raise AssertionError(f"No {label!r} among {list(buttons)}:\n{run.cards[-1]}")
        if text is not None:
            box = next(w for w, s in self.card(run).items() if s["_model_name"] == "TextModel")
            self.send_comm(box, {"method": "update", "state": {"value": text}})
        self.send_comm(buttons[label], {"method": "custom", "content": {"event": "click"}})

    def send_comm(self, comm_id, data):
        message = self.client.session.msg("comm_msg", {"comm_id": comm_id, "data": data})
        self.client.shell_channel.send(message)

    def value(self, expression):
        """Evaluate an expression whose repr is a literal, leaving no trace in the kernel."""
        reply = self.client.execute(
            "", silent=True, user_expressions={"v": f"repr({expression})"}, reply=True,
            timeout=PATIENCE,
        )["content"]["user_expressions"]["v"]  # fmt: skip
        assert reply["status"] == "ok", reply["evalue"]
        return ast.literal_eval(ast.literal_eval(reply["data"]["text/plain"]))

    def interrupt(self):
        self.manager.interrupt_kernel()

    def close(self):
        if self.manager.has_kernel:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)
