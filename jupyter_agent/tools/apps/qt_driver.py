"""Run as a script: start a PySide6 program, act on it, and write down its widgets.

It shares a process with that program, so it imports nothing of this package.
"""

import json
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from PySide6 import QtCore, QtTest, QtWidgets

MOST_WIDGETS, MOST_PICTURES, LONGEST_SIDE = 300, 3, 1568
TEXTS = ("text", "currentText", "plainText", "title", "value", "windowTitle")
# These are reported whole, without the parts that Qt builds them from.
WHOLE = (
    QtWidgets.QComboBox,
    QtWidgets.QAbstractSpinBox,
    QtWidgets.QAbstractItemView,
    QtWidgets.QTabBar,
)
SETTLE = 100  # milliseconds for layouts and zero-delay timers


def descendants(widget: Any, depth: int) -> Iterator[tuple[Any, int]]:
    internal = widget.objectName().startswith("qt_")
    if not internal:
        yield widget, depth
    if isinstance(widget, WHOLE) or (internal and not widget.children()):
        return
    for child in widget.children():
        part = isinstance(child, QtWidgets.QScrollBar) and internal
        if child.isWidgetType() and not child.isWindow() and not part:
            yield from descendants(child, depth + (not internal))


def windows() -> list[Any]:
    shown = [window for window in QtWidgets.QApplication.topLevelWidgets() if window.isVisible()]
    return sorted(shown, key=lambda window: (type(window).__name__, window.windowTitle()))


def widgets() -> list[tuple[Any, int]]:
    return [entry for window in windows() for entry in descendants(window, 0)][:MOST_WIDGETS]


def text_of(widget: Any) -> str:
    if isinstance(widget, QtWidgets.QLineEdit):
        return str(widget.displayText())  # which hides a password
    values = (widget.property(name) for name in TEXTS)
    return str(next((value for value in values if value not in (None, "")), ""))


def fault_of(widget: Any) -> str:
    if not widget.isVisible():
        return ""
    if widget.width() <= 0 or widget.height() <= 0:
        return "NO SIZE"
    window, parent = widget.window(), widget.parentWidget()
    while parent:
        if isinstance(parent, QtWidgets.QAbstractScrollArea):
            return ""  # scrolling reaches it
        parent = parent.parentWidget()
    area = QtCore.QRect(widget.mapTo(window, QtCore.QPoint()), widget.size())
    if window.rect().contains(area):
        return ""
    return "PARTLY OUTSIDE THE WINDOW" if window.rect().intersects(area) else "OUTSIDE THE WINDOW"


def described(widget: Any) -> str:
    place = widget.mapTo(widget.window(), QtCore.QPoint())
    parts = [
        type(widget).__name__,
        widget.objectName() and f"name={widget.objectName()!r}",
        text_of(widget) and f"text={text_of(widget)[:120]!r}",
        f"{widget.width()}x{widget.height()} at ({place.x()}, {place.y()})",
        "visible" if widget.isVisible() else "hidden",
        "" if widget.isEnabled() else "disabled",
        "checked" if widget.property("checked") else "",
        fault_of(widget),
    ]
    return " ".join(filter(None, parts))


def find(target: str) -> Any:
    found = [
        widget
        for number, (widget, _) in enumerate(widgets(), 1)
        if target in (f"#{number}", widget.objectName(), widget.property("placeholderText"))
        or target.casefold() == text_of(widget).replace("&", "").casefold()
    ]
    usable = [widget for widget in found if widget.isVisible() and widget.isEnabled()]
    if len(usable) == 1:
        return usable[0]
    if found and not usable:
        raise ValueError(f"{target!r} is hidden or disabled")
    raise ValueError(f"{len(usable)} widgets are called {target!r}; use a number, such as #2")


def act(widget: Any, value: str | None) -> None:
    if value is None and isinstance(widget, QtWidgets.QAbstractButton):
        widget.click()
    elif value is None:
        QtTest.QTest.mouseClick(widget, QtCore.Qt.MouseButton.LeftButton)
    elif widget.property("readOnly"):
        raise ValueError("that widget is read-only")
    elif isinstance(widget, QtWidgets.QLineEdit):
        widget.selectAll()
        widget.insert(value)  # as typing does, through its validator
        widget.editingFinished.emit()
    elif isinstance(widget, QtWidgets.QTextEdit | QtWidgets.QPlainTextEdit):
        widget.setPlainText(value)
    elif isinstance(widget, QtWidgets.QComboBox):
        widget.setCurrentIndex([widget.itemText(i) for i in range(widget.count())].index(value))
    elif isinstance(widget, QtWidgets.QTabWidget):
        widget.setCurrentIndex([widget.tabText(i) for i in range(widget.count())].index(value))
    elif isinstance(widget, QtWidgets.QAbstractButton):
        widget.setChecked(["false", "true"].index(value.lower()) == 1)
    elif hasattr(widget, "setValue"):
        widget.setValue(type(widget.value())(value))
    else:
        raise ValueError(f"a {type(widget).__name__} takes no value")


class Driver:
    def __init__(self, actions: list[list[Any]], folder: Path) -> None:
        self.actions, self.folder = actions, folder
        self.errors: list[str] = []
        self.events: list[str] = []
        self.started = False

    def note_error(self, _kind: object, error: BaseException, _traceback: object) -> None:
        self.errors.append(
            "A callback raised:\n" + "".join(traceback.format_exception(error, limit=-3))
        )

    def dismiss_dialog(self) -> None:
        """A modal dialog would wait for ever."""
        dialog = QtWidgets.QApplication.activeModalWidget()
        if dialog and dialog not in self.first_windows:
            texts = [text_of(widget) for widget, _ in descendants(dialog, 0)]
            self.events.append(f"A dialog opened, and was closed: {[t for t in texts if t]}")
            dialog.close()

    def run(self) -> NoReturn:
        """Stands in for the program's event loop."""
        self.started, self.first_windows = True, windows()
        sys.excepthook = self.note_error
        timer = QtCore.QTimer()
        timer.timeout.connect(self.dismiss_dialog)
        timer.start(SETTLE // 2)
        QtTest.QTest.qWait(SETTLE)
        for number, (target, value) in enumerate(self.actions, 1):
            try:
                act(find(target), value)
            except (ValueError, OverflowError) as error:
                self.errors.append(f"Action {number} was not done: {error}.")
                break
            QtTest.QTest.qWait(SETTLE)
        if self.first_windows or windows():
            self.write()
        sys.stdout.flush()
        os._exit(0)  # the program's own threads must not keep it alive

    def write(self) -> None:
        found = widgets()
        for number, window in enumerate(windows()[:MOST_PICTURES]):
            picture = window.grab()
            if max(picture.width(), picture.height()) > LONGEST_SIDE:
                keep = QtCore.Qt.AspectRatioMode.KeepAspectRatio
                picture = picture.scaled(LONGEST_SIDE, LONGEST_SIDE, keep)
            picture.save(str(self.folder / f"{number}.png"))
        report = {
            "widgets": [f"{'  ' * d}#{n} {described(w)}" for n, (w, d) in enumerate(found, 1)],
            "flagged": sum(bool(fault_of(widget)) for widget, _ in found),
            "errors": self.errors,
            "events": self.events,
        }
        (self.folder / "report.json").write_text(json.dumps(report), encoding="utf-8")


def main() -> None:
    program, window_class, actions, folder = json.loads(sys.argv[1])
    driver = Driver(actions, Path(folder))
    dialog_loop = QtWidgets.QDialog.exec

    def run_dialog(dialog: Any) -> Any:
        if driver.started:
            return dialog_loop(dialog)
        dialog.show()
        return driver.run()

    for name in ("exec", "exec_"):
        setattr(QtWidgets.QApplication, name, staticmethod(driver.run))
        setattr(QtWidgets.QDialog, name, run_dialog)
    sys.argv = [program]
    sys.path[:0] = [str(Path(program).parent), str(Path.cwd())]
    names = runpy.run_path(program, run_name="probed" if window_class else "__main__")
    application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
    if window_class:
        if window_class not in names:
            sys.exit(f"{Path(program).name} defines no {window_class}.")
        window = names[window_class]()
        window.show()
    application.exec()


if __name__ == "__main__":
    main()
