"""Which file the embedded model runs, and what can be told about it before it runs.

Qwen3.5-4B is the default because it is small, Apache-licensed and trained to call tools.
"""

import importlib.util
import mmap
import re
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from types import MappingProxyType

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.model import ModelError
from jupyter_agent.models.facts import Facts

WINDOW = 16_384  # the default limit, since a larger context window takes more memory
BYTES_PER_PARAMETER = 0.6  # at the usual four to five bits
HEADER = 32 * 2**20  # a GGUF's metadata, vocabulary included, lies within this
INSTALL = "It needs the local extra. Run: pip install xllamacpp huggingface-hub"
NOT_INSTALLED = f"The embedded model is not installed. {INSTALL}"


@frozen
class Weights:
    file: str
    repository: str = ""  # on Hugging Face; empty if the file is a path on this machine
    size: int = 0  # bytes, roughly, where known before the download
    parameters: int | None = None


@frozen
class Family:
    """What is known of the models of one architecture."""

    sampling: Mapping[str, float] = field(default_factory=dict)  # as their makers recommend
    facts: Facts = field(default_factory=Facts)
    system_suffix: str = ""


# Qwen's values are those for replies without thinking. Any other file is sampled as its own
# metadata says, or else with llama.cpp's defaults.
QWEN = Family({"temperature": 0.7, "top_p": 0.8, "top_k": 20, "min_p": 0, "presence_penalty": 1.5})
FAMILIES = MappingProxyType({
    **dict.fromkeys(("qwen3", "qwen3moe", "qwen35", "qwen35moe"), QWEN),
    # Without the suffix its template starts with today's date, and no saved prefix lasts a day.
    "smollm3": Family(
        {"temperature": 0.6, "top_p": 0.95}, Facts(writes_code=True), " /system_override"
    ),
})  # fmt: skip
CATALOGUE = MappingProxyType({
    "qwen3.5-4b": Weights(
        "Qwen3.5-4B-Q4_K_M.gguf", "unsloth/Qwen3.5-4B-GGUF", 2_700_000_000, 4 * 10**9
    ),
    "qwen3-4b": Weights("Qwen3-4B-Q4_K_M.gguf", "Qwen/Qwen3-4B-GGUF", 2_500_000_000, 4 * 10**9),
    "qwen3-8b": Weights("Qwen3-8B-Q4_K_M.gguf", "Qwen/Qwen3-8B-GGUF", 5_000_000_000, 8 * 10**9),
})  # fmt: skip


def locate(name: str) -> Weights:
    if name.lower() in CATALOGUE:
        return CATALOGUE[name.lower()]
    if hub := re.fullmatch(r"hf\.co/([\w.-]+/[\w.-]+)/(.+\.gguf)", name):
        return Weights(hub[2], hub[1])
    try:
        path = Path(name.strip("\"'")).expanduser().resolve()
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except (OSError, RuntimeError):
        raise ModelError(
            f"{name} is neither a file that can be read nor a known model. After local: write a "
            f"GGUF file's path, hf.co/OWNER/REPOSITORY/FILE.gguf, or {' or '.join(CATALOGUE)}."
        ) from None
    if not is_gguf:
        raise ModelError(f"{path} is not a GGUF file. Download the model in that format.")
    return Weights(str(path))


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("xllamacpp", "huggingface_hub"))


def on_disk(weights: Weights) -> Path | None:
    if not weights.repository:
        return Path(weights.file)
    if not is_installed():
        return None
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(weights.repository, weights.file)
    return Path(found) if isinstance(found, str) else None


def describe(weights: Weights) -> Facts:
    facts = Facts(window=WINDOW, tool_choice=True, structured_outputs=True)
    if weights.parameters:
        return facts | Facts(tools=True, parameters=weights.parameters)
    if not (path := on_disk(weights)):
        return facts
    # Search the bytes: both values come after the vocabulary, which takes seconds to parse.
    with _mapped(path) as data:
        trained = int.from_bytes(_after(data, b".context_length\x04\0\0\0", 4), "little")
        return (
            facts
            | family(path).facts
            | Facts(
                tools=b"tools" in _text(data, b"tokenizer.chat_template"),
                window=min(trained or WINDOW, WINDOW),
                parameters=int(len(data) / BYTES_PER_PARAMETER),
            )
        )


def family(path: Path) -> Family:
    with _mapped(path) as data:
        name = _text(data, b"general.architecture")
    return FAMILIES.get(name.decode(errors="replace"), Family())


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _text(data: mmap.mmap, key: bytes) -> bytes:
    value = _after(data, key + b"\x08\0\0\0", 2**16)
    return value[8 : 8 + int.from_bytes(value[:8], "little")]


def _after(data: mmap.mmap, key: bytes, length: int) -> bytes:
    """The bytes after a key and the code of its type."""
    start = data.find(key, 0, HEADER)
    return data[start + len(key) : start + len(key) + length] if start >= 0 else b""


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
