"""Weight and speed beside jupyter-ai's `%%ai`, in real kernels on one loopback server.

`python -m benchmarks.peer` builds its three environments under `.cache/`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.figures import Figure, report
from tests.support.kernel import Kernel, user_environment
from tests.support.model_server import ModelServer, script

ROOT = Path(__file__).parents[1]
BASELINE = ["jupyterlab", "ipywidgets"]
RUNS, ROUNDS = 5, 20
# Without these the peer tries to download files.
PEER_VARIABLES = {
    "OPENAI_API_KEY": "dummy",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
LOAD = """\
import time, ipykernel.zmqshell
shell = ipykernel.zmqshell.ZMQInteractiveShell.instance()
start = time.perf_counter()
shell.extension_manager.load_extension("jupyter_agent")
print(time.perf_counter() - start)
"""
# What a round costs without us: the server, the wire, and a print that reaches the front end.
BARE_LOOP = """\
import httpx
with httpx.Client(trust_env=False) as client:
    for n in range({requests}):
        client.post("{url}/chat/completions", json={{"messages": ["x" * 14_000]}})
        print(n, flush=True)
"""


def environment(name, *packages):
    folder = ROOT / ".cache" / f"bench-{name}"
    python = folder / "bin" / "python"
    uv = [sys.executable, "-m", "uv", "--quiet"]
    certificates = os.environ | {"UV_SYSTEM_CERTS": "1"}
    if not python.exists():
        subprocess.run([*uv, "venv", folder], check=True)
    install = ["pip", "install", "--python", python, "--compile-bytecode"]
    install += ["--reinstall-package", "jupyter-kernel-agent", *BASELINE, *packages]
    subprocess.run([*uv, *install], check=True, env=certificates)
    return python


def weight(python):
    """Packages, and megabytes before bytecode."""
    files = [p for p in python.parents[1].rglob("*") if p.is_file() and p.suffix != ".pyc"]
    packages = sum(p.name == "METADATA" and p.parents[1].name == "site-packages" for p in files)
    return packages, sum(p.lstat().st_size for p in files) / 1e6


def first_request(python, model, folder, cells, variables):
    """Seconds from the first cell to the request's arrival, and megabytes that the turn added."""
    arrivals = []

    def reply(request):
        arrivals.append(time.perf_counter())
        return "Hello."

    model.replies = [reply]
    kernel = Kernel(folder, user_environment(folder, model) | variables, python)
    try:
        process = psutil.Process(kernel.value("__import__('os').getpid()"))
        memory, start = process.memory_info().rss, time.perf_counter()
        for cell in cells:
            run = kernel.run(cell)
        assert arrivals, run.text
        return arrivals[0] - start, (process.memory_info().rss - memory) / 1e6
    finally:
        kernel.close()


def a_round(python, model, folder, cell="%agent count"):
    """Seconds from one request to the next, with a step drawn, judged, run and recorded between."""
    arrivals = []

    def reply(request):
        arrivals.append(time.perf_counter())
        return script(f"print({len(arrivals)})") if len(arrivals) <= ROUNDS else "Done."

    model.replies = [reply] * (ROUNDS + 1)
    kernel = Kernel(folder, user_environment(folder, model, max_steps=60), python)
    try:
        # Outputs are read afterwards, or decoding them would hold up the server in this process.
        before, run = len(model.requests), kernel.start(cell, cell="a")
        model.wait_for_requests(before + ROUNDS + 1)
        assert kernel.finish(run).status == "ok"
    finally:
        kernel.close()
    return statistics.median(b - a for a, b in pairwise(arrivals))


def figures():
    base = environment("baseline")
    ours = environment("ours", str(ROOT))
    peer = environment("peer", "jupyter-ai[magics]")
    model = ModelServer()
    peer_cells = [
        "%load_ext jupyter_ai_magic_commands",
        f"%%ai openai/gpt-4o-mini --api-base {model.url}\nhello",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder, pairs = Path(name), []
        for _ in range(RUNS + 1):
            mine = first_request(ours, model, folder, ["%agent hello"], {})
            pairs.append((*mine, *first_request(peer, model, folder, peer_cells, PEER_VARIABLES)))
        loads = [
            json.loads(subprocess.check_output([ours, "-c", LOAD], cwd=folder)) for _ in range(RUNS)
        ]
        bare_loop = BARE_LOOP.format(url=model.url, requests=ROUNDS + 1)
        rounds = [
            (a_round(ours, model, folder), a_round(ours, model, folder, bare_loop))
            for _ in range(RUNS)
        ]
    model.close()
    wait, memory, peer_wait, peer_memory = map(statistics.median, zip(*pairs[1:], strict=True))
    load = statistics.median(loads)
    (packages, size), (peer_packages, peer_size) = (
        [own - shared for own, shared in zip(weight(python), weight(base), strict=True)]
        for python in (ours, peer)
    )
    whole, bare = map(statistics.median, zip(*rounds, strict=True))
    times = f"{peer_wait:.2f} s / {load + wait:.3f} s"
    yield Figure(
        f"time to first request, peer / ours ({times})", peer_wait / (load + wait), "x", at_least=20
    )
    yield Figure("added to kernel start", load * 1000, " ms", at_most=10)
    yield Figure(
        f"ours in a round of {whole * 1000:.1f} ms", (whole - bare) * 1000, " ms", at_most=10
    )
    yield Figure(f"packages added (peer {peer_packages})", packages, at_most=20)
    yield Figure(f"disk added (peer {peer_size:.0f} MB)", size, " MB", at_most=30)
    yield Figure(f"memory added (peer {peer_memory:.0f} MB)", memory, " MB")


if __name__ == "__main__":
    sys.exit(report(figures()))
