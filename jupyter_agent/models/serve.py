"""The embedded model's process: fetch the weights, serve them on loopback, end with the kernel.

It reads one line of JSON, and answers with lines of JSON. The key is in no argument or variable,
where other users could see it.
"""

import contextlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

Report = Callable[..., None]


def main() -> None:
    order = json.loads(sys.stdin.readline())
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the libraries print goes to the log

    def report(**fields: Any) -> None:
        print(json.dumps(fields), file=channel, flush=True)

    threading.Thread(target=_end_with, args=(psutil.Process(order["kernel"]),), daemon=True).start()
    stage = "download"
    try:
        path = _download(order, report) if order["repository"] else order["file"]
        report(stage=(stage := "load"))
        server = _serve(path, order)
    except Exception as error:
        cause = error.__cause__ or error  # the hub wraps a refusal in advice about its cache
        report(failed=stage, detail=str(cause) or type(cause).__name__)
        return
    report(address=server.listening_address)
    threading.Event().wait()


def _end_with(kernel: psutil.Process) -> None:
    """Exit when the kernel does. Watching a pipe fails: the kernel's forks hold it open."""
    try:
        while kernel.is_running() and kernel.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    finally:
        os._exit(0)


def _download(order: dict[str, Any], report: Report) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        furthest = 0  # one download may draw two bars: bytes received and bytes written

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.n >= Bar.furthest:
                Bar.furthest = self.n
                report(stage="download", done=self.n, total=self.total)

    if isinstance(cached := try_to_load_from_cache(order["repository"], order["file"]), str):
        return cached
    report(stage="download", done=0, total=order["size"])
    return str(hf_hub_download(order["repository"], order["file"], tqdm_class=Bar))


def _serve(path: str, order: dict[str, Any]) -> Any:
    import xllamacpp

    settings = xllamacpp.CommonParams()
    settings.model.path, settings.n_ctx = path, order["window"]
    settings.hostnames, settings.port, settings.api_keys = ["127.0.0.1"], 0, [order["key"]]
    settings.ui = settings.endpoint_slots = settings.warmup = False
    settings.cache_ram_mib = 1024  # for other conversations' prompts; the default is 8 GiB
    settings.slot_save_path = order["cache"] and order["cache"] + os.sep
    if not any(device["type"].name.endswith("GPU") for device in xllamacpp.get_device_info()):
        settings.n_batch = settings.n_ubatch = 64  # progress and Stop wait for a whole batch
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = _threads()
    return xllamacpp.Server(settings)


def _threads() -> int:
    """Every core, since the kernel only waits. More makes llama.cpp many times slower."""
    if (told := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(told))
    cores = psutil.cpu_count(logical=False) or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else cores
    return max(1, min(cores, allowed, _quota() or cores, 16))


def _quota(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The cores that a container may use, such as a JupyterHub user's on a large machine."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):  # no such file, or the limit is "max"
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            return max(1, quota // period) if quota > 0 else None
    return None


if __name__ == "__main__":
    main()
