"""Real engines in real kernels, all on loopback: describing, pushing work down, and stopping."""

import json
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest
from jupyter_client.session import Session
from websocket import create_connection

from tests.support.kernel import PATIENCE, Kernel, Run, user_environment
from tests.support.model_server import call, script

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]  # Java starts slowly on a busy machine


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
    return found


def prepared(start_kernel, code, **settings):
    kernel = start_kernel(approve="all", **settings)
    run = kernel.run(code)
    assert run.status == "ok", run.text
    return kernel


def answer(kernel, model, *replies):
    """Run a turn, and return what the model was told of its last step."""
    model.will(*replies, "Done.")
    run = kernel.run(f"%agent question {len(model.requests)}")
    assert run.status == "ok", run.text
    return model.last_message()


def stop(kernel, model, source, begun):
    """Press Stop once the script's work has begun."""
    model.will(script(source))
    run = kernel.start(f"%agent question {len(model.requests)}")
    eventually(begun)
    kernel.interrupt()
    assert kernel.finish(run).status == "error" and "Stopped" in run.error, run.text


def time_out(kernel, model, source, seconds=1):
    kernel.run(f"%agent /set script_timeout {seconds}")
    assert "TimedOut" in answer(kernel, model, script(source))
    kernel.run("%agent /set script_timeout 600")


DASK = """
import gc, logging.handlers, pathlib, time
import dask.dataframe as dd, pandas as pd
from dask.distributed import Client, LocalCluster

# Threads, because Jupyter sends its interrupt to worker processes too, and they exit.
client = Client(LocalCluster(
    n_workers=1, threads_per_worker=8, processes=False,
    protocol="tcp", host="127.0.0.1", dashboard_address=None,
))

complaints = logging.handlers.BufferingHandler(1000)
for logger in ("asyncio", "tornado"):
    logging.getLogger(logger).addHandler(complaints)

def held(name):
    pathlib.Path(name).touch()
    while not pathlib.Path("release").exists():
        time.sleep(0.02)
    return name

def wanted():
    return sorted(client.run_on_scheduler(lambda dask_scheduler: [
        str(key) for key, task in dask_scheduler.tasks.items() if task.who_wants
    ]))

trips = dd.from_pandas(pd.DataFrame({"city": ["a", "b"] * 50, "km": range(100)}), npartitions=4)
mine = client.submit(held, "mine", key="mine")
"""


@pytest.mark.heavy
def test_dask_is_described_pushed_down_to_and_cancelled(start_kernel, model, workspace):
    kernel = prepared(start_kernel, DASK)
    profile = answer(kernel, model, call("inspect_variable", name="trips"))
    assert "lazy (not computed), 2 columns" in profile and "km (int64)" in model.sent(0)
    assert kernel.value("client.cluster.scheduler.n_tasks") == 1
    assert "2450" in answer(kernel, model, script("trips.groupby('city').km.sum().compute()"))

    # Undo would drop a new name's futures by itself, so these are kept where it cannot.
    keep = "client.kept = client.map(held, ['{0}-1', '{0}-2']); client.gather(client.kept)"
    stop(kernel, model, keep.format("stopped"), (workspace / "stopped-1").exists)
    assert kernel.value("[f.status for f in client.kept]") == ["cancelled"] * 2
    time_out(kernel, model, keep.format("late"))
    assert kernel.value("[f.status for f in client.kept]") == ["cancelled"] * 2
    time_out(kernel, model, "import dask; dask.delayed(held)('graph').compute()")
    eventually(lambda: kernel.value("wanted()") == ["mine"])
    (workspace / "release").touch()
    assert kernel.value("mine.result(60)") == "mine"
    kernel.run("del client.kept; gc.collect()")  # asyncio complains when a task is freed
    assert kernel.value("[record.getMessage() for record in complaints.buffer]") == []


SPARK = """
import threading
from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[3]")
    .config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    .config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.sql.shuffle.partitions", "1").getOrCreate()
)
trips = spark.range(100, numPartitions=1).selectExpr("id % 2 AS city", "id AS km")
trips.createTempView("trips")
tracker = spark.sparkContext.statusTracker()

def slow(name):
    rows = spark.range(1, numPartitions=1)
    spark.sparkContext.setJobGroup(name, name)
    return rows.selectExpr("reflect('java.lang.Thread', 'sleep', 600000L + id)").collect()

def running(name):
    return [tracker.getJobInfo(job).status for job in tracker.getJobIdsForGroup(name)]

def note_start(name):
    while not running(name):
        threading.Event().wait(0.05)
    open(name, "w").close()
"""


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java")
def test_spark_is_described_pushed_down_to_and_cancelled(start_kernel, model, workspace):
    kernel = prepared(start_kernel, SPARK, env={"SPARK_LOCAL_IP": "127.0.0.1"})
    assert "city (bigint), km (bigint)" in answer(
        kernel, model, call("inspect_variable", name="trips")
    )
    assert kernel.value("tracker.getJobIdsForGroup()") == []
    assert "2450" in answer(kernel, model, script("trips.groupBy('city').sum('km').show()"))
    eventually(  # the first listing may not be ready within a profile's time
        lambda: "trips: city" in answer(kernel, model, call("inspect_variable", name="spark"))
    )

    kernel.run("threading.Thread(target=slow, args=['mine'], daemon=True).start()")
    kernel.run("threading.Thread(target=note_start, args=['stopped'], daemon=True).start()")
    eventually(lambda: kernel.value("running('mine')") == ["RUNNING"])
    stop(kernel, model, "slow('stopped')", (workspace / "stopped").exists)
    eventually(lambda: kernel.value("running('stopped')") == ["FAILED"])
    time_out(kernel, model, "slow('late')", seconds=2)
    eventually(lambda: "RUNNING" not in kernel.value("running('late')"))
    assert kernel.value("running('mine')") == ["RUNNING"]


DUCKDB = """
import duckdb, pathlib, threading

con = duckdb.connect(config={"threads": 2})
con.execute('''
    COPY (SELECT range % 3 AS city, range AS km, hash(range) AS noise FROM range(12000000))
    TO 'trips.parquet' (COMPRESSION uncompressed)
''')
con.execute("SET memory_limit = '64MB'; CREATE VIEW trips AS FROM 'trips.parquet'")
trips = con.table("trips")
ENDLESS = "SELECT sum(hash(a.range * b.range)) FROM range(10000000) a, range(10000000) b"
"""
BACKGROUND = """
other, ended = duckdb.connect(config={"threads": 1}), []
def work():
    try:
        other.execute(ENDLESS).fetchall()
    finally:
        ended.append(True)
threading.Thread(target=work, daemon=True).start()
"""


def test_duckdb_works_on_more_than_its_memory_and_is_cancelled(start_kernel, model, workspace):
    kernel = prepared(start_kernel, DUCKDB)
    assert (workspace / "trips.parquet").stat().st_size > 2 * 64_000_000
    assert "trips: city (BIGINT)" in answer(kernel, model, call("inspect_variable", name="con"))
    assert "lazy (not computed), 3 columns" in model.sent(0)
    total = answer(kernel, model, script("trips.aggregate('city, sum(km)').order('1').fetchall()"))
    assert str(sum(range(0, 12_000_000, 3))) in total
    (workspace / "trips.parquet").unlink()

    kernel.run(BACKGROUND)
    source = "query = con.sql(ENDLESS); pathlib.Path('begun').touch(); query.show()"
    stop(kernel, model, source, (workspace / "begun").exists)
    time_out(kernel, model, "con.execute(ENDLESS).fetchall()", seconds=0.5)
    assert kernel.value("(con.sql('SELECT 1').fetchall(), ended)") == ([(1,)], [])


def test_a_script_that_itself_imports_duckdb_still_times_out(start_kernel, model):
    kernel = prepared(start_kernel, DUCKDB.splitlines()[-1])
    time_out(kernel, model, "import duckdb\nduckdb.sql(ENDLESS).fetchall()", seconds=4)


def test_an_action_on_a_lazy_object_asks_first(kernel, model):
    kernel.run(
        "import dask.array, duckdb, polars, sqlite3\n"
        "grid, query = dask.array.ones(3), duckdb.sql('SELECT 1')\n"
        "plan, db = polars.LazyFrame({'a': [1]}), sqlite3.connect(':memory:')"
    )
    actions = (
        "grid.sum().compute()",
        "print(query)",
        "plan.collect()",
        "db.execute('CREATE TABLE t(a)')",
    )
    model.will(*map(script, actions), "Done.")
    run = kernel.run("%agent go", click=["Allow once"] * len(actions))
    assert [action in card for action, card in zip(actions, run.cards, strict=True)] == [True] * 4


@contextmanager
def serving(module, app, folder, env, *arguments):
    """A Jupyter server of this kind on a free loopback port, once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [f"--{app}.{pair}" for pair in ("ip=127.0.0.1", f"port={port}", "port_retries=0")]
    command = [sys.executable, "-m", module, *settings, *arguments]
    with subprocess.Popen(command, cwd=folder, env=env) as server:

        def listening():
            assert server.poll() is None, f"{module} exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listening)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


class RemoteKernel(Kernel):
    """The same front end, over the server's websocket."""

    def __init__(self, connection):
        self.connection, self.session, self.widgets = connection, Session(), {}

    def send(self, kind, content, metadata=None):
        message = self.session.msg(kind, content, metadata=metadata) | {"channel": "shell"}
        self.connection.send(json.dumps(message, default=str))
        return message["header"]["msg_id"]

    def send_comm(self, comm_id, data):
        self.send("comm_msg", {"comm_id": comm_id, "data": data})

    def run(self, code, cell):
        metadata = {"cellId": cell, "deletedCells": []}
        content = {"code": code, "silent": False, "allow_stdin": True}
        run = Run(self.send("execute_request", content, metadata))
        while not run.idle:
            if self.take(run, json.loads(self.connection.recv())):
                self.click(run, "Allow once")
        return run


@pytest.mark.heavy
def test_a_kernel_behind_a_gateway_works_in_its_own_folder(model, home, workspace, tmp_path):
    (laptop := tmp_path / "laptop").mkdir()
    (laptop / "only_on_the_server.csv").touch()
    (workspace / "trips.csv").write_text("km\n40\n2\n")
    token = secrets.token_hex()
    tokens = ("KG_AUTH_TOKEN", "JUPYTER_GATEWAY_AUTH_TOKEN", "JUPYTER_TOKEN")
    env = user_environment(home, model) | dict.fromkeys(tokens, token)
    headers = {"Authorization": f"token {token}"}
    with ExitStack() as stack:
        passed = [f"--KernelGatewayApp.env_process_whitelist={name}" for name in env]
        gateway = stack.enter_context(
            serving("kernel_gateway", "KernelGatewayApp", workspace, env, *passed)
        )
        options = (f"--gateway-url=http://{gateway}", "--allow-root")
        server = stack.enter_context(serving("jupyter_server", "ServerApp", laptop, env, *options))
        api = stack.enter_context(httpx.Client(headers=headers, timeout=PATIENCE, trust_env=False))
        opened = {"path": "trips.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
        session = api.post(f"http://{server}/api/sessions", json=opened).raise_for_status().json()
        stack.callback(api.delete, f"http://{server}/api/sessions/{session['id']}")
        channels = f"ws://{server}/api/kernels/{session['kernel']['id']}/channels"
        connection = create_connection(channels, PATIENCE, header=headers, http_no_proxy=["*"])
        kernel = RemoteKernel(stack.enter_context(closing(connection)))

        kernel.run("import pandas as pd; trips = pd.read_csv('trips.csv')", "load")
        saving = script("trips.to_csv('out.csv'); print(trips.km.sum())")
        model.will(call("list_files", path="."), saving, "They went 42 km.")
        run = kernel.run("%agent how far?", "ask")

    assert "They went 42 km." in run.text and len(run.cards) == 1, run.text
    assert "trips.csv" in model.last_message(1) and "only_on_the_server" not in model.sent()
    assert (workspace / "out.csv").exists()
    assert [path.name for path in laptop.iterdir()] == ["only_on_the_server.csv"]
    assert run.data("application/vnd.jupyter-agent.turn+json")[-1]["turns"][0]["origin"] == "ask"
