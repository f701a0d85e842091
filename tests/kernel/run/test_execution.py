"""What a script may do to Stop, to its children and to the streams, in one real kernel."""

import itertools
import os
import time
from contextlib import suppress

import IPython
import psutil
import pytest

from tests.support.kernel import PATIENCE, Kernel, user_environment
from tests.support.model_server import ModelServer, Reply, script

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the scripts use sh and fork")

WAITS = "echo waiting; exec sleep 600"
SLEEPS = "print('waiting', flush=True); time.sleep(600)"
GOES_ON = "open('went-on', 'w').close()"


class Bench:
    def __init__(self, folder):
        self.model, self.folder, self._turns = ModelServer(), folder, itertools.count()
        env = user_environment(folder, self.model, approve="all")
        self.kernel = Kernel(folder, env)
        self.kernel.run("import io, multiprocessing, os, signal, subprocess, sys, threading, time")

    def start(self, *replies):
        self.kernel.run("%agent /clear")
        self.model.replies.clear()
        self.model.will(*replies)
        return self.kernel.start(f"%agent turn {next(self._turns)}")

    def told(self, source):
        run = self.kernel.finish(self.start(script(source), "Done."))
        assert run.status == "ok", run.text
        return run, self.model.last_message()

    def stop(self, source):
        """Stop the first script of two once it prints; returns what it printed."""
        batch = [("run_script", {"source": each}) for each in (source, GOES_ON)]
        asked = len(self.model.requests)
        run = self.start(Reply(calls=batch), "Late.")
        self.kernel.until(run, lambda: printed(run))
        self.kernel.interrupt()
        assert "Stopped" in self.kernel.finish(run).error
        assert len(self.model.requests) == asked + 1
        return printed(run)


def printed(run):
    return [(output["name"], output["text"]) for output in run.outputs if "name" in output]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("execution"))
    yield bench
    bench.kernel.close()
    bench.model.close()


@pytest.fixture
def bench(shared):
    yield shared
    if (sign := shared.folder / "went-on").exists():
        sign.unlink()
        pytest.fail("Code ran after Stop.")


@pytest.mark.parametrize(
    "source",
    [
        f"%%bash\n{WAITS}",
        f"os.system({WAITS!r}); {GOES_ON}",
        f"os.system('trap \"exit 0\" INT; echo waiting; while :; do sleep 0.1; done'); {GOES_ON}",
        f"try: {SLEEPS}\nexcept KeyboardInterrupt: raise ValueError('mine')",
        f"try: {SLEEPS}\nexcept KeyboardInterrupt: sys.exit(0)",
        f"signal.signal(signal.SIGINT, signal.SIG_IGN)\n{SLEEPS}\n{GOES_ON}",
        f"signal.signal(signal.SIGINT, lambda *_: None)\n{SLEEPS}\n{GOES_ON}",
        f"get_ipython().run_cell_magic('bash', '--no-raise-error', {WAITS!r})\n{GOES_ON}",
        f"get_ipython().run_cell_magic('bash', '--no-raise-error', {WAITS!r})\n{GOES_ON}\npass",
    ],
)
def test_stop_ends_the_turn_whatever_becomes_of_the_interrupt(bench, source):
    if "bash" in source and IPython.version_info < (8,):
        pytest.skip("%%bash prints only at its end there")
    bench.stop(source)


def test_stop_reaches_a_system_that_the_user_imported(bench):
    bench.kernel.run("from os import system")
    bench.stop(f"system({WAITS!r}); {GOES_ON}")
    assert bench.kernel.value("system is os.system is __import__('posix').system")


@pytest.mark.parametrize("form", ["!{}", "os.system({!r})"])
def test_stop_kills_a_command_that_ignores_it(bench, form):
    (bench.folder / "deaf.sh").write_text("trap '' INT; echo $$; exec sleep 600")
    (_, number), *_ = bench.stop(form.format("trap '' INT; sh deaf.sh; true"))
    deadline = time.monotonic() + PATIENCE
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(int(number)).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_stopped_script_may_clean_up(bench):
    source = f"with open('log', 'w') as log:\n  try: {SLEEPS}\n  finally: log.write('tidy')"
    bench.stop(source)
    assert (bench.folder / "log").read_text() == "tidy"


def test_a_bare_except_cannot_swallow_the_stop_button_of_a_card(bench, tmp_path):
    (outside := tmp_path / "outside.txt").touch()
    asks = f"workspace.read({str(outside)!r})"
    source = f"from jupyter_agent import workspace\nfor _ in 'ab':\n  try: {asks}\n  except: pass"
    bench.model.replies.clear()
    bench.model.will(script(source), "Late.")
    assert "Stopped" in bench.kernel.run("%agent read it", click=["Stop"]).error


def test_os_system_still_returns_a_wait_status_and_leaves_a_background_job(bench):
    source = (
        "print([os.system(c) for c in ('exit 3', 'kill $$', 'cat', 'sleep 600 & echo $! >job')])"
    )
    assert bench.told(source)[1].startswith("[768, 15, 0, 0]")
    job = psutil.Process(int((bench.folder / "job").read_text()))
    assert job.status() != psutil.STATUS_ZOMBIE
    job.kill()


def test_stdout_and_stderr_keep_their_order_in_the_cell(bench):
    run, _ = bench.told("for n in 'ab': print(n, file=sys.stderr); print(n)\nsys.stderr.write('');")
    assert printed(run) == [(name, f"{n}\n") for n in "ab" for name in ("stderr", "stdout")]


def test_what_children_print_reaches_the_model_in_order(bench):
    source = (
        "for n in range(10): subprocess.run(['echo', f'child {n}']); print('parent', n)\n"
        "fork = multiprocessing.get_context('fork').Process(target=print, args=('forked',))\n"
        "fork.start(); fork.join()\n"
        "os.system('seq 500 >&2');"
    )
    run, result = bench.told(source)
    lines = [f"{who} {n}" for n in range(10) for who in ("child", "parent")]
    expected = "\n".join([*lines, "forked", *map(str, range(1, 501))]) + "\n"
    assert result.startswith(expected)
    assert "".join(text for _, text in printed(run)) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Time it\n\n# twice\n%%time\nprint(6 * 7)", "42\nCPU times"),
        ("# Run it\n%%bash\nexit 1", "line 2, in <module>\n    %%bash"),
        ("os.getcwd?", "current working directory"),
        ("open('a.py', 'w').write('b = 6 * 7')\n%load a.py", "not run]\n# %load a.py\nb = 6 * 7"),
        ("raise ValueError('bad') from KeyError('zz')", "bad\nCaused by KeyError: 'zz'"),
        ("try: {}['zz']\nexcept KeyError: 1 / 0", "zero\nWhile handling KeyError: 'zz'"),
        ("try: {}['zz']\nexcept KeyError: raise OSError('bad') from None", "bad\nIt was rolled"),
        ("display({'application/vnd.plotly.v1+json': {}}, raw=True)", "plotly.v1+json, which you"),
        ("display({'image/svg+xml': '<svg/>', 'text/plain': 'Fig'}, raw=True)", "cannot see] Fig"),
        ("!sleep 600 &", "use subprocess.Popen"),
        ("import ipywidgets\nipywidgets.IntProgress()", "began as: IntProgress(value=0)"),
    ],
)
def test_the_model_is_told_what_a_script_came_to(bench, source, expected):
    assert expected in bench.told(source)[1]


def test_a_failed_script_gives_the_streams_back(bench):
    bench.told("sys.stdout = sys.stderr = io.StringIO()\n1 / 0")
    assert bench.kernel.run("print('mine')").text == "mine\n"
    assert bench.kernel.run("print('mine', file=sys.stderr)").text == "mine\n"


def test_an_underline_stays_out_of_the_result_line(bench):
    run, result = bench.told("raise ValueError('no such name\\n  y ~ x^2\\n      ^^^')")
    assert "ValueError: no such name y ~ x^2\n" in run.text
    assert "\n      ^^^\n" in result


@pytest.mark.parametrize(
    "redraw", ["print('\\r' + bar, end='')", "print(bar, end='\\r')", "nested(bar)"]
)
def test_a_progress_bar_leaves_room_for_the_results(bench, redraw):
    source = (
        "def nested(bar): sys.stdout.writelines(['\\n', '\\r' + bar, '\\x1b[A'])\n"
        "for epoch in range(3):\n"
        f"    for bar in ['#' * 500] * 100: {redraw}\n"
        "    print('\\rloss', epoch)"
    )
    run, result = bench.told(source)
    assert result.startswith("loss 0\nloss 1\nloss 2\n")
    assert "loss 1" in run.text
    assert "left out" not in run.text


def test_an_earlier_thread_is_heard_only_if_it_works_for_the_script(bench):
    bench.kernel.run(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "pool, go = ThreadPoolExecutor(1), threading.Event()\n"
        "pool.submit(int).result()\n"
        "fit = threading.Thread(target=lambda: go.wait() and print('epoch'))\n"
        "fit.start()"
    )
    _, result = bench.told("go.set(); fit.join(); pool.submit(print, 'asked for').result()")
    assert result.startswith("asked for")


def test_a_figure_that_the_users_cell_is_drawing_stays_the_users(bench):
    bench.model.replies.clear()
    bench.model.will(script("print(len(plt.get_fignums()))"), "Done.")
    run = bench.kernel.run(
        "import matplotlib.pyplot as plt\nplt.figure()\n%agent look\nleft = plt.get_fignums()"
    )
    assert bench.model.last_message() == "0"
    assert bench.kernel.value("(left, plt.get_fignums())") == ([1], [])
    assert "<Figure" in run.outputs[-1]["data"]["text/plain"]
