import base64
import io
from datetime import date

import ipywidgets as w
import pytest
from PIL import Image

from jupyter_agent.tools.apps import TOOLS
from tests.support.desk import Desk
from tests.support.model_server import call


@pytest.fixture
def desk(workspace, home):
    desk = Desk(TOOLS, workspace, home)
    desk.context.kernel.shell.showtraceback = None
    return desk


@pytest.fixture
def app(desk):
    name, greeting, go = w.Text(description="Name:"), w.Label(), w.Button(description="Go")
    go.on_click(lambda _: setattr(greeting, "value", f"Hello {name.value}"))
    more = [
        w.IntSlider(description="n", max=10),
        w.Dropdown(description="Size", options=[("Small", 1), ("Large", 2)]),
        w.DatePicker(description="Day"),
    ]
    tabs = w.Tab([w.VBox([name, go, greeting]), w.VBox(more)], titles=["Main", "More"])
    others = [w.Button(description="Off", disabled=True), w.Password(value="planted")]
    desk.namespace |= {"app": w.VBox([tabs, *others]), "tabs": tabs}
    return more


def test_looking_needs_no_card_and_reports_the_tree(desk, app):
    lines = desk.call("probe_app", name="app").text.splitlines()
    assert "      #4 Text 'Name:' value='' visible" in lines
    assert "      #8 IntSlider 'n' value=0 range=0..10 hidden" in lines
    assert "  #11 Button 'Off' visible disabled" in lines
    assert "planted" not in lines[-1]
    assert not desk.cards


def test_acting_asks_and_runs_the_callbacks(desk, app):
    actions = [
        "set name=Ada",
        "click Go",
        "set tabs=More",
        "set n=99",
        "set Size=Large",
        "set #10=2024-01-31",
    ]
    result = desk.call("probe_app", name="app", actions=actions)
    assert "Label value='Hello Ada'" in result.text
    assert [widget.value for widget in app] == [10, 2, date(2024, 1, 31)]
    assert desk.cards[0].body.splitlines()[1:] == actions
    assert desk.undo().left == ("what the callbacks of app did",)


@pytest.mark.parametrize(
    ("name", "action", "told"),
    [
        ("app", "click Off", "is disabled"),
        ("app", "set n=3", "is hidden"),
        ("app", "click Stop", "No widget is called"),
        ("app", "click Name", "cannot be clicked"),
        ("app", "set tabs=Other", "is not a valid value"),
        ("app", "press Go", "is not an action"),
        ("ap", "click Go", "Widgets here: app, tabs"),
        ("absent.py", "click Go", "does not exist"),
    ],
)
def test_what_a_person_could_not_do_is_not_done(desk, app, name, action, told):
    result = desk.call("probe_app", name=name, actions=[action])
    assert (result.outcome, told in result.text) == ("error", True)


NOTEBOOK_APP = """
import ipywidgets as w
out, plain, caught = w.Output(), w.Button(description="Plain"), w.Button(description="Caught")
plain.on_click(lambda _: 1 / 0)
caught.on_click(out.capture()(lambda _: (print("so far"), {}["absent"])))
app = w.VBox([plain, caught, out])
square = w.interact(lambda x: f"squared {x * x}", x=(0, 20))
"""


def test_errors_and_output_of_callbacks_reach_the_model(start_kernel, model):
    kernel = start_kernel(approve="all")
    kernel.run(NOTEBOOK_APP)
    model.will(
        call("probe_app", name="app", actions=["click Plain"]),
        call("probe_app", name="square", actions=["set x=12"]),
        call("probe_app", name="app", actions=["click Caught"]),
        "Two are broken.",
    )
    assert not kernel.run("%agent try the app").error
    assert "ZeroDivisionError" in model.last_message(1)
    assert "squared 144" in model.last_message(2)
    assert "showed:\nso far" in model.last_message(3)
    assert "KeyError: 'absent'" in model.last_message(3)
    assert "ZeroDivisionError" in kernel.run("1 / 0").error


PROGRAM = """
import sys
from PySide6.QtWidgets import *

class Window(QWidget):
    def __init__(self):
        super().__init__()
        self.resize(300, 200)
        name, label = QLineEdit(self, objectName="name"), QLabel("?", self)
        QPushButton("&Greet", self, clicked=lambda: label.setText("Hi " + name.text()))
        QPushButton("Fail", self, clicked=lambda: 1 / 0)
        QPushButton("Warn", self, clicked=lambda: QMessageBox.warning(self, "Oh", "Careful"))
        QLabel("far", self).move(900, 10)
        QLabel("flat", self).setFixedSize(0, 0)
        QLabel("unseen", self).hide()

if __name__ == "__main__":
    app = QApplication(sys.argv)
    window = Window()
    window.show()
    sys.exit(app.exec())
"""


def test_qt_program_is_built_operated_and_pictured(desk, workspace):
    (workspace / "app.py").write_text(PROGRAM)
    actions = ["set name=Zoë", "click Greet", "click Warn", "click Fail"]
    result = desk.call("probe_app", name="app.py", actions=actions)
    assert desk.cards[0].title == "Run app.py off screen?"
    for part in (
        "9 widgets, 2 flagged", "#1 Window 300x200 at (0, 0) visible", "text='Hi Zoë'", "Careful",
        "at (900, 10) visible OUTSIDE THE WINDOW", "'flat' 0x0 at (0, 0) visible NO SIZE",
        "ZeroDivisionError",
    ):  # fmt: skip
        assert part in result.text
    assert Image.open(io.BytesIO(base64.b64decode(result.images[0].data))).size == (300, 200)


def test_qt_class_is_built_alone_and_a_crash_is_reported(desk, workspace):
    (workspace / "app.py").write_text(PROGRAM.partition("if __name__")[0])
    (workspace / "broken.py").write_text("raise ValueError('no settings')")
    assert "9 widgets" in desk.call("probe_app", name="app.py:Window").text
    assert "ValueError: no settings" in desk.call("probe_app", name="broken.py").text
