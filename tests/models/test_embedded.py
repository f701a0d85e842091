import hashlib
import re
import time

import httpx
import psutil
import pytest

from jupyter_agent.core.events import Progress
from jupyter_agent.core.messages import Request, UserMessage
from jupyter_agent.core.model import ModelError
from jupyter_agent.models import serve, weights
from tests.models.vendor import Answer
from tests.support import real_models

QUESTION = UserMessage("What is the capital of France?")
FROM_HUB = "local:hf.co/maker/model/m.gguf"


@pytest.fixture
def hub(vendor, monkeypatch, tmp_path):
    """Stands for Hugging Face, with one file."""
    monkeypatch.setenv("HF_ENDPOINT", vendor.url.removesuffix("/v1"))
    for variable in ("HF_HOME", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path / "hub"))

    def publish(content):
        headers = {"x-repo-commit": "a" * 40, "etag": hashlib.sha256(content).hexdigest()}
        vendor.metadata["/maker/model/resolve/main/m.gguf"] = Answer(content, headers=headers)

    return publish


def test_what_is_not_a_gguf_file_is_refused_before_anything_starts(user, tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    for name in ("qwen9", tmp_path, tmp_path / "missing.gguf", tmp_path / "page.gguf"):
        with pytest.raises(ModelError, match="GGUF file"):
            user.models.get(f"local:{name}")


def test_the_default_calls_tools_and_costs_nothing(user):
    record = user.record("local:qwen3-4b")
    assert (record.loop, record.context_window, record.input_price) == ("native", 16_384, 0)


def test_without_the_extra_the_line_says_what_to_install(user, monkeypatch):
    monkeypatch.setattr("jupyter_agent.models.weights.is_installed", lambda: False)
    with pytest.raises(ModelError, match="pip install xllamacpp") as raised:
        user.ask("local:qwen3-4b")
    assert user.models.check("local:qwen3-4b") == [(False, str(raised.value))]


@pytest.mark.slow
def test_a_missing_download_and_a_damaged_file_are_one_line_each(user, hub, tmp_path):
    with pytest.raises(ModelError, match=r"^Could not download m\.gguf \(.*404.*\)\. Check the"):
        user.ask(FROM_HUB)
    (tmp_path / "cut.gguf").write_bytes(b"GGUF" + bytes(99))
    with pytest.raises(ModelError, match=r"^Could not load cut\.gguf \(.*\)\. Check that the file"):
        user.ask(f"local:{tmp_path / 'cut.gguf'}")


@pytest.mark.slow
def test_stop_during_a_download_ends_its_process(user, hub):
    def stop(event):
        processes.append(user.models.get(FROM_HUB).process)
        raise KeyboardInterrupt

    processes = []
    with pytest.raises(KeyboardInterrupt):
        user.ask(FROM_HUB, emit=stop)
    assert processes[0].poll() is not None


@pytest.mark.heavy
def test_a_model_is_downloaded_once_served_privately_and_restarted(user, hub, vendor):
    hub(real_models.gguf_path().read_bytes())
    user.set(context_window=1024)

    reply = user.ask(FROM_HUB, QUESTION, tools=(), max_output_tokens=9)

    assert ("Paris" in reply.message.text, reply.usage.cost) == (True, 0)
    last, loading = [p for p in user.saw(Progress) if not p.text.startswith("Reading")][-2:]
    assert last == Progress("Downloading m.gguf: 145 MB of 145 MB", 1)
    assert loading == Progress("Loading m.gguf")
    model = user.models.get(FROM_HUB)
    sockets = psutil.Process(model.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    keyless = httpx.post(f"{model.base_url()}/chat/completions", json={}, trust_env=False)
    assert keyless.status_code == 401

    model.process.kill()
    model.process.wait()
    vendor.metadata.clear()
    assert "Paris" in user.ask(FROM_HUB, QUESTION, tools=(), max_output_tokens=9).message.text


@pytest.mark.heavy
def test_a_later_process_loads_the_fixed_prefix_and_mends_a_damaged_one(user, tmp_path):
    def ask():
        user.models.close()
        events = []
        reply = user.models.get(name).reply(request, events.append)
        assert "Paris" in reply.message.text
        assert reply.usage.cached_tokens > 70
        return {event.text.split(":")[0] for event in events if isinstance(event, Progress)}

    name = f"local:{real_models.gguf_path()}"
    first = "The model is reading its instructions, for the first time"
    user.set(context_window=1024, temperature=0)
    request = Request("Answer briefly and truthfully. " * 12, (QUESTION,), (), 9, "conversation")
    assert {first, "Reading the prompt"} <= ask()
    assert first not in ask()
    (saved,) = tmp_path.rglob("prefixes/*")
    saved.write_bytes(saved.read_bytes()[:5000])
    assert first in ask()


def test_a_file_is_sampled_and_asked_as_its_family_needs(user, tmp_path):
    def gguf(architecture):
        path = tmp_path / f"{architecture}.gguf"
        size = len(architecture).to_bytes(8, "little")
        path.write_bytes(b"GGUF general.architecture\x08\0\0\0" + size + architecture.encode())
        return path

    assert weights.family(gguf("qwen35")).sampling["presence_penalty"] == 1.5
    assert weights.family(gguf("llama")).sampling == {}
    assert weights.describe(weights.locate(str(gguf("smollm3")))).writes_code


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_threads_stay_within_a_containers_limit(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert serve._quota(tmp_path) == cores


@pytest.mark.heavy
def test_a_tiny_file_is_put_in_code_mode_before_it_is_loaded(user):
    model = user.models.get(f"local:{real_models.gguf_path()}")
    record = model.capabilities
    assert (record.tools, record.loop, record.context_window) == (False, "code", 8192)
    assert model.process is None


@pytest.mark.heavy
def test_the_magic_runs_on_the_embedded_model_which_ends_with_the_kernel(start_kernel):
    chosen = {"JUPYTER_AGENT_MODEL": f"local:{real_models.gguf_path()}"}
    kernel = start_kernel(env=chosen, max_steps=4, context_window=2048)
    run = kernel.run("%agent What is the capital of France?", headless=True)
    # What so small a model says is a matter of chance, so only that it spoke is checked.
    assert re.search(r"SmolLM2.* [1-9][\d,]* out tokens.*\$0\.00", run.text), run.text

    process = psutil.Process(kernel.value("__import__('os').getpid()"))
    (server,) = process.children()
    process.kill()
    while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.05)
