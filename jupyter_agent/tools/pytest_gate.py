"""Running the project's tests, and telling which failures a turn's edits brought in."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect, Grant
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Outcome, Result, Turn
from jupyter_agent.files import paths

PYTEST = Grant("pytest", "Allow pytest", covers="Running this project's tests")
ONCE_A_KERNEL = "pytest runs the project's code. It will not ask again until the kernel restarts."
FLAGS = ("-q", "--tb=short", "--maxfail=0", "--continue-on-collection-errors")
WHOLE_RUN = "pytest itself"
TESTED_SUFFIXES = (".py", ".pyx", ".sql", ".toml", ".cfg", ".ini", ".yaml", ".yml")


@frozen
class Report:
    passed: int
    failures: Mapping[str, str]  # messages by test


def is_test_target(ctx: ToolContext, path: str) -> bool:
    """pytest would also run a draft, or a text file as a doctest, which were written unasked."""
    target = paths.resolve(ctx, path := path.partition("::")[0])
    own = paths.is_inside(ctx, target) and not target.is_relative_to(ctx.workspace / ".agent")
    return own and not paths.names_secret(ctx, path) and (target.suffix == ".py" or target.is_dir())


def _assess(ctx: ToolContext, path: str) -> Assessment:
    if not is_test_target(ctx, path):
        return Assessment(refusal="Name a folder or a .py file of the project's tests.")
    return Assessment(
        frozenset({Effect.PROCESS}),
        Ask.YES,
        grant=PYTEST,
        title="Run the project's tests?",
        body=" ".join(["python -m pytest", *FLAGS, path]).strip(),
        language="bash",
        notes=(ONCE_A_KERNEL,),
    )


@tool(mutates=True, headline="Running the tests", effects=_assess, keeps_schema=True, offered=False)
def run_tests(ctx: ToolContext, path: str = "") -> Result:
    """Run pytest, on one file or folder if it is named."""
    import tempfile

    from jupyter_agent.files.processes import run_process

    if not _has_pytest():
        raise ToolError("pytest is not installed in the kernel's environment.")
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "report.xml")
        own = [f"--junitxml={record}", "-o", f"cache_dir={folder}"]
        own += [str(paths.resolve(ctx, path))] if path else []
        finished = run_process(ctx, [sys.executable, "-m", "pytest", *FLAGS, *own])
        if finished.code in (0, 1, 5) and record.exists():  # 5: there are no tests
            report = _read_report(record)
        else:
            report = Report(
                0, {WHOLE_RUN: one_line(f"{finished.ending} {finished.last_line}", 300)}
            )
    if not path:
        ctx.state(PytestGate).remember(report)
    summary = f"{report.passed} passed, {len(report.failures)} failed."
    return replace(
        finished.result(),
        summary=summary,
        schema_text=f"{summary}\n{_without_values(report.failures)}".strip(),
    )


def _has_pytest() -> bool:
    import importlib.util

    return importlib.util.find_spec("pytest") is not None


def _read_report(record: Path) -> Report:
    from xml.etree import ElementTree

    passed, failures = 0, {}
    for case in ElementTree.parse(record).iter("testcase"):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        if faults := case.findall("failure") + case.findall("error"):
            errors = re.findall(r"(?m)^E +(.*)", faults[0].text or "")
            failures[name] = one_line(" ".join(errors) or faults[0].get("message", ""), 300)
        else:
            passed += case.find("skipped") is None
    return Report(passed, failures)


def _without_values(failures: Mapping[str, str]) -> str:
    return head_and_tail("\n".join(dict.fromkeys(n.partition("[")[0] for n in failures)), 3000)


class PytestGate(Hook):
    """The tests run before a turn's first edit to code, and again when it has answered."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self._declined = ctx, False
        self._remembered: tuple[int, Report] | None = None  # with the state of the files
        self.before_turn(ctx.turn)

    def before_turn(self, turn: Turn) -> None:
        self._baseline: Report | None = None
        self._began = self._edited = self._model_told = False

    def before_change(self, path: Path) -> None:
        """The file tools call this once a change is approved, and before they make it."""
        ctx = self._ctx
        tested = path.suffix in TESTED_SUFFIXES and paths.is_inside(ctx, path)
        if not tested or path.is_relative_to(ctx.workspace / ".agent") or self._is_off():
            return
        self._edited = True
        if not self._began:
            self._began = True
            self._baseline = self._present_report()

    def before_end(self, turn: Turn) -> str | None:
        if not self._edited or self._baseline is None or self._is_off():
            return None
        self._edited = False
        if (report := self._present_report()) is None or not (report.passed or report.failures):
            return None
        known = self._baseline.failures
        if WHOLE_RUN in known:
            self._say(f"pytest could not run before this turn either. {known[WHOLE_RUN]}")
            return None
        new = {name: why for name, why in report.failures.items() if name not in known}
        if not new:
            old = f", and {len(report.failures)} failed as before" if report.failures else ""
            self._say(f"No new test failures: {report.passed} passed{old}.")
            return None
        detail = head_and_tail("\n".join(f"{name}: {why}" for name, why in new.items()), 3000)
        self._say(f"This turn broke {counted(len(new), 'test')}.", detail)
        if self._model_told:
            return None
        self._model_told = True
        listed = _without_values(new) if self._ctx.options.share == "schema" else detail
        return f"These tests fail since your edits. Fix them, or tell the user why not.\n{listed}"

    def remember(self, report: Report) -> None:
        self._remembered = (self._survey()[0], report)

    def _is_off(self) -> bool:
        return self._declined or self._ctx.options.mode != "normal"

    def _say(self, text: str, detail: str = "") -> None:
        scrub = self._ctx.secrets.scrub
        self._ctx.emit(Notice(scrub(text), warning=bool(detail), detail=scrub(detail)))

    def _present_report(self) -> Report | None:
        """None if the tests may not be run. They are not run again while no file has changed."""
        state, has_tests = self._survey()
        if not has_tests or not _has_pytest():
            return Report(0, {})
        if self._remembered and self._remembered[0] == state:
            return self._remembered[1]
        self._remembered = None
        self._declined = self._ctx.call(run_tests.name, {}).outcome is Outcome.DENIED
        return self._remembered and self._remembered[1]

    def _survey(self) -> tuple[int, bool]:
        import sysconfig

        from jupyter_agent.files.walk import Walk

        # Notebooks are left out because they save themselves every two minutes.
        files = [file for file in Walk(self._ctx, self._ctx.workspace) if file.suffix != ".ipynb"]
        packages = Path(sysconfig.get_path("purelib"))  # an install changes this folder's time
        state = hash(tuple((path, _version(path)) for path in [packages, *files]))
        return state, any(re.fullmatch(r"(test_.*|.*_test)\.py", file.name) for file in files)


def _version(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
