import os
import signal
import sys
import threading
import time

import psutil
import pytest

from jupyter_agent.core.events import Progress
from jupyter_agent.files.processes import run_process
from jupyter_agent.tools.shell import commands, waiting
from tests.support.model_server import call

LINGERS = "sleep 600 & echo $! > pid.tmp; mv pid.tmp pid"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(bench):
    try:
        return psutil.Process(int(bench.text("pid"))).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_read_only_command_runs_in_any_mode_and_its_cd_does_not_last(bench):
    bench.set(mode="discuss")
    (bench.root / "sub").mkdir()
    assert bench.call("bash", command="cd sub && pwd").text == str(bench.root / "sub")
    assert bench.call("bash", command="pwd").text == str(bench.root)
    assert bench.undo().left == ()


def test_another_command_asks_and_is_named_by_undo(bench):
    result = bench.call("bash", "once", command="touch a; echo oops >&2; exit 3")
    assert (result.outcome, result.text) == ("error", "oops\nExit code 3.")
    assert "touch a" in bench.undo().left[0]


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        ("true", "Exit code 0. No output."),
        ("printf 42", "Exit code 0. Output: 42"),
        ("seq 3", "Exit code 0. 3 lines of output."),
        ("seq 300000; echo oops; exit 2", "Exit code 2. 300,001 lines of output, ending: oops"),
    ],
)
def test_a_summary_gives_the_exit_code_and_the_amount_of_output(bench, command, summary):
    bench.set(approve="all")
    assert bench.call("bash", command=command).summary == summary


def test_a_child_that_reads_stdin_or_prints_bad_bytes_neither_hangs_nor_crashes(bench):
    assert bench.call("bash", command=r"cat; printf 'a\377b'").text == "a\ufffdb"


def test_a_flood_of_output_keeps_its_two_ends(bench):
    text = bench.call("bash", "once", command="seq 1 1000000").text
    assert len(text) < 13_000 and text.startswith("1\n2\n") and text.endswith("\n1000000")
    assert "6,888,896 bytes" in text


def test_model_keys_are_not_in_the_environment_and_other_secrets_are_masked(bench, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "JUPYTER_AGENT_EXTRA_HEADERS"):
        monkeypatch.setenv(name, "model-key-value")
    monkeypatch.setenv("DB_PASSWORD", "database-value")
    command = "env | grep -c model-key; echo $DB_PASSWORD; which python"
    lines = bench.call("bash", "once", command=command).text.split("\n")
    assert lines == ["0", "[redacted]", os.path.join(sys.prefix, "bin", "python")]  # noqa: PTH118


def test_what_a_command_leaves_running_ends_with_it(bench):
    assert bench.call("bash", "once", command=LINGERS).outcome == "ok"
    eventually(lambda: has_ended(bench))


def test_a_time_out_ends_the_command(bench, monkeypatch):
    monkeypatch.setattr(commands, "SHORTEST", 0.2)
    result = bench.call("bash", "once", command="sleep 600", timeout=0)
    assert (result.outcome, result.text) == ("error", "Timed out after 0.2 s, and was ended.")


def test_stop_ends_the_whole_group(bench):
    def stop():
        eventually((bench.root / "pid").exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop).start()
    with pytest.raises(KeyboardInterrupt):
        run_process(bench.context, ["bash", "-c", f"trap '' INT TERM; {LINGERS}; wait"])
    signal.signal(signal.SIGINT, previous)
    eventually(lambda: has_ended(bench))


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def test_waits_count_down_and_stop_at_thirty_minutes_a_turn(bench, monkeypatch):
    monkeypatch.setattr(waiting, "time", clock := Clock())
    assert bench.call("wait", seconds=1).text == "Waited 15 s."
    countdown = [event.text for event in bench.events if isinstance(event, Progress)]
    assert countdown == [f"Waiting: {left} s left" for left in range(15, 0, -1)]
    texts = [bench.call("wait", seconds=9999).text for _ in range(4)]
    assert texts[:3] == ["Waited 600 s.", "Waited 600 s.", "Waited 585 s."]
    assert "30 minutes" in texts[3] and clock.now == 1800
    bench.context.state(waiting.Waits).before_turn(bench.turn)
    assert bench.call("wait", seconds=20).outcome == "ok"


def test_a_killed_kernel_takes_its_command_with_it(bench, start_kernel, model):
    kernel = start_kernel(approve="all", moderation_model="off")
    model.will(call("bash", command=f"{LINGERS}; wait"))
    kernel.start("%agent run the long job")
    process = psutil.Process(kernel.manager.provisioner.pid)
    eventually(lambda: (bench.root / "pid").exists() and len(process.children()) == 2)
    process.kill()
    eventually(lambda: has_ended(bench))
