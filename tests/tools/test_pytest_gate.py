import pytest

from jupyter_agent.core.events import Notice
from jupyter_agent.tools.pytest_gate import PytestGate

PROJECT = {
    "rates.py": "RATE = 1\n",
    "tests/test_rates.py": "import rates\n"
    "def test_rate(): assert rates.RATE == 1, 'planted'\n"
    "def test_long_broken(): assert False\n",
}


@pytest.fixture
def gate(bench, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return bench.context.state(PytestGate)


def edit(bench, old, new, *answers):
    return bench.call("edit_code", *answers, file="rates.py", old_text=old, new_text=new)


def ending(bench, gate):
    return bench.during_turn(lambda: gate.before_end(bench.turn))


def runs(bench):
    return sum(step.tool == "run_tests" for step in bench.turn.steps)


def notices(bench):
    return [event.text for event in bench.events if isinstance(event, Notice)]


def test_only_new_failures_are_reported_and_pytest_asks_once(bench, gate):
    bench.plant(PROJECT)
    edit(bench, "1", "2", "once", "grant")
    message = ending(bench, gate)
    assert "test_rate: AssertionError: planted" in message and "long_broken" not in message
    assert ending(bench, gate) is None
    edit(bench, "2", "1", "once")
    assert ending(bench, gate) is None
    assert notices(bench) == [
        "This turn broke 1 test.",
        "No new test failures: 1 passed, and 1 failed as before.",
    ]
    gate.before_turn(bench.turn)
    edit(bench, "1", "(", "once")
    assert runs(bench) == 3, "the last run serves as the next turn's baseline"
    assert "SyntaxError" in ending(bench, gate)


def test_the_model_is_told_once_and_under_schema_no_values(bench, gate):
    bench.set(approve="all", share="schema")
    bench.call("create_file", path="rates.py", content=PROJECT["rates.py"])
    new_test = "def test_new(): assert False, 'planted'"
    bench.call("create_file", path="test_new.py", content=new_test)
    message = ending(bench, gate)
    assert "test_new" in message and "planted" not in message
    edit(bench, "1", "2")
    assert ending(bench, gate) is None
    assert notices(bench) == ["This turn broke 1 test."] * 2


def test_a_run_that_cannot_start_is_a_failure_only_if_it_could_before(bench, gate):
    bench.plant(PROJECT | {"conftest.py": "import rates"})
    bench.set(approve="all")
    edit(bench, "1", "1 / 0")
    assert "pytest itself" in ending(bench, gate)
    gate.before_turn(bench.turn)
    edit(bench, "1 / 0", "2 / 0")
    assert ending(bench, gate) is None


def test_a_denial_keeps_the_edit_and_is_remembered(bench, gate):
    bench.plant(PROJECT)
    assert edit(bench, "1", "2", "once", "deny").outcome == "ok"
    assert ending(bench, gate) is None
    gate.before_turn(bench.turn)
    edit(bench, "2", "3", "once")
    assert ending(bench, gate) is None and runs(bench) == 1


def test_nothing_runs_without_tests_or_without_an_edit_to_code(bench, gate):
    bench.plant({"rates.py": "RATE = 1"})
    edit(bench, "1", "2", "once")
    assert ending(bench, gate) is None
    bench.plant(PROJECT)
    gate.before_turn(bench.turn)
    bench.call("create_file", path="notes.md", content="Hello")
    assert ending(bench, gate) is None and runs(bench) == 0
