"""A real small model and real servers for it, fetched once into `.cache/`.

`python -m tests.support.real_models [135M|360M]` prints the path of the model's GGUF file.
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock

CACHE = Path(__file__).parents[2] / ".cache"
PACKAGES = {"llama-server": "llama.cpp=*=cpu*", "ollama": "ollama=*=cpu*"}
WINDOW = 2048

# In its own process, since tests stand in for the hub and its client reads the address only once.
ENVIRONMENT = dict(os.environ)
DOWNLOAD = """\
import sys, huggingface_hub
files = ["config.json", "tokenizer*.json", "model.safetensors"]
print(huggingface_hub.snapshot_download(sys.argv[1], allow_patterns=files, cache_dir=sys.argv[2]))
"""

# SmolLM2's own template has no place for tools, so the servers are given these.
JINJA_WITH_TOOLS = """\
{% if tools %}<|im_start|>system
Tools: {% for tool in tools %}{{ tool | tojson }} {% endfor %}<|im_end|>
{% endif %}{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}{% for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
GO_WITH_TOOLS = """\
{{ if .Tools }}<|im_start|>system
Tools: {{ json .Tools }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""


def locked(name):
    CACHE.mkdir(exist_ok=True)
    return FileLock(CACHE / f"{name}.lock")


def program(name):
    """llama-server or ollama, from conda-forge. Side by side, their copies of ggml clash."""
    folder = CACHE / name
    with locked(name):
        if not (folder / "installed").exists():
            if not shutil.which("micromamba"):
                give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
                give_up(f"micromamba is needed to install {name}")
            shutil.rmtree(folder, ignore_errors=True)
            command = ["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge"]
            subprocess.run([*command, PACKAGES[name]], check=True, stdout=sys.__stderr__)
            (folder / "installed").touch()
    return folder / "bin" / name


def gguf_path(size="135M"):
    path = CACHE / f"SmolLM2-{size}-Instruct-Q8_0.gguf"
    with locked(size):
        if not path.exists():
            command = [sys.executable, "-c", DOWNLOAD, f"HuggingFaceTB/SmolLM2-{size}-Instruct"]
            source = subprocess.check_output([*command, CACHE / "hub"], env=ENVIRONMENT, text=True)
            convert(Path(source.strip()), partial := path.with_suffix(".partial"))
            partial.replace(path)
    return path


def convert(source, target):
    """Write a Llama-shaped checkpoint as a GGUF of 8-bit weights, without PyTorch."""
    import gguf

    def settings(name):
        return json.loads((source / f"{name}.json").read_bytes())

    config, tokenizer = settings("config"), settings("tokenizer")
    tokens = [token for token, _ in sorted(tokenizer["model"]["vocab"].items(), key=lambda t: t[1])]
    control = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    merges = tokenizer["model"]["merges"]
    metadata = {
        "file_type": gguf.LlamaFileType.MOSTLY_Q8_0,
        "context_length": config["max_position_embeddings"],
        "block_count": config["num_hidden_layers"],
        "embedding_length": config["hidden_size"],
        "feed_forward_length": config["intermediate_size"],
        "head_count": config["num_attention_heads"],
        "head_count_kv": config["num_key_value_heads"],
        "layer_norm_rms_eps": config["rms_norm_eps"],
        "rope_freq_base": config["rope_theta"],
        "tokenizer_model": "gpt2",
        "tokenizer_pre": "smollm",
        "token_list": tokens,
        "token_types": [kinds[index in control] for index in range(len(tokens))],
        "token_merges": merges if isinstance(merges[0], str) else list(map(" ".join, merges)),
        "bos_token_id": config["bos_token_id"],
        "eos_token_id": config["eos_token_id"],
        "add_bos_token": False,
        "chat_template": settings("tokenizer_config")["chat_template"],
    }
    with contextlib.closing(gguf.GGUFWriter(target, "llama")) as writer:
        for name, value in metadata.items():
            getattr(writer, f"add_{name}")(value)
        for name, values, kind in tensors(source / "model.safetensors", config):
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
        for part in ("header", "kv_data", "tensors"):
            getattr(writer, f"write_{part}_to_file")()


def tensors(path, config):
    import gguf
    import ml_dtypes  # noqa: F401 (NumPy learns bfloat16 from it)
    import numpy as np
    from safetensors import safe_open

    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    width = config["hidden_size"] // config["num_attention_heads"]
    # The checkpoint rotates row i of a head with row i + width/2; llama.cpp, with its neighbour.
    pairs = np.arange(width).reshape(2, -1).T.ravel()
    with safe_open(path, "numpy") as checkpoint:
        for name in checkpoint.keys():  # noqa: SIM118 (not a dict)
            values = checkpoint.get_tensor(name).astype(np.float32)
            if ".q_proj." in name or ".k_proj." in name:
                values = values[(np.arange(0, len(values), width)[:, None] + pairs).ravel()]
            kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim > 1 else "F32"]
            yield renamed.get_name(name, try_suffixes=[".weight"]), values, kind


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, ready_url, log, env=None):
    with log.open("w") as output:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, env=env)
    try:
        with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
            while not answers(client, ready_url):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
        yield
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for member in [*process.children(recursive=True), process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def answers(client, url):
    try:
        return client.get(url).is_success
    except httpx.TransportError:
        return False


@contextlib.contextmanager
def llama_server(folder, size="135M"):
    """Yields its base_url. It speaks Chat Completions, Responses and Messages."""
    port, template = free_port(), folder / "tools.jinja"
    template.write_text(JINJA_WITH_TOOLS)
    command = [program("llama-server"), "--model", gguf_path(size), "--port", port, "--jinja"]
    command += ["--chat-template-file", template, "--ctx-size", WINDOW, "--temp", 0]
    command += ["--parallel", 1, "--threads", 1, "--no-warmup"]
    with running(command, f"http://127.0.0.1:{port}/health", folder / "llama-server.log"):
        yield f"http://127.0.0.1:{port}/v1"


@contextlib.contextmanager
def ollama_server(folder, size="135M"):
    """Yields its base_url. Its models are `smol` and `smol-tools`, whose template has tools."""
    ollama, url = program("ollama"), f"http://127.0.0.1:{free_port()}"
    env = os.environ | {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models")}
    env |= {"OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    recipes = {
        "smol": f"FROM {gguf_path(size)}\nPARAMETER num_thread 1\nPARAMETER temperature 0\n"
        f"PARAMETER num_ctx {WINDOW}",
        "smol-tools": f'FROM smol\nTEMPLATE """{GO_WITH_TOOLS}"""',
    }
    with running([ollama, "serve"], f"{url}/api/version", folder / "ollama.log", env):
        for name, recipe in recipes.items():
            (folder / "Modelfile").write_text(recipe)
            create = [ollama, "create", name, "-f", folder / "Modelfile"]
            subprocess.run(create, env=env, check=True, capture_output=True)
        yield url


if __name__ == "__main__":
    print(gguf_path(*sys.argv[1:]))
