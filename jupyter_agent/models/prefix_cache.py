"""llama.cpp's state after the fixed start of every prompt, kept on disk for later kernels.

A file holds the system prompt, the tools and the examples. It never holds a prompt or any data.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from jupyter_agent.core.events import Progress
from jupyter_agent.models.failures import Failure
from jupyter_agent.models.wire import Json

MOST_BYTES = 2**30
SHORTEST = 32  # tokens; fewer are read again as quickly as they are loaded
STRIDE = 64  # tokens between reports of progress
Post = Callable[[str, Json], Any]


class PrefixCache:
    def __init__(self, folder: Path, post: Post, identity: str) -> None:
        """`identity` changes with anything that makes a saved state useless."""
        self._folder, self._post, self._identity = folder, post, identity

    def prepare(self, bodies: Sequence[Json], emit: Callable[[Progress], None]) -> None:
        """Have the server read the prefix that these requests share, from disk if possible."""
        # The last shared token could merge with the start of a real prompt.
        places = zip(*map(self._tokens, bodies), strict=False)
        tokens = [place[0] for place in takewhile(lambda p: len(set(p)) == 1, places)][:-1]
        if len(tokens) < SHORTEST:
            return
        digest = hashlib.sha256(json.dumps([self._identity, tokens]).encode()).hexdigest()
        key = digest[:24]
        if not any(map(self._restore, self._folder.glob(f"{key}-*"))):
            self._read(tokens, emit)
            self._save(key)

    def _tokens(self, body: Json) -> list[int]:
        text = self._post("/apply-template", body)["prompt"]
        return list(self._post("/tokenize", {"content": text, "add_special": True})["tokens"])

    def _read(self, tokens: list[int], emit: Callable[[Progress], None]) -> None:
        for done in range(0, len(tokens), STRIDE):
            text = (
                f"The model is reading its instructions, for the first time: {done} of "
                f"{len(tokens)} tokens"
            )
            emit(Progress(text, done / len(tokens)))
            self._post("/completion", {"prompt": tokens[: done + STRIDE], "n_predict": 0})

    def _restore(self, path: Path) -> bool:
        try:
            if not path.name.endswith(_checksum(path)):  # llama.cpp aborts on a damaged file
                path.unlink()
                return False
            os.utime(path)  # the least recently used files are removed first
            self._post("/slots/0?action=restore", {"filename": path.name})
        except (OSError, Failure):
            return False
        return True

    def _save(self, key: str) -> None:
        draft = self._folder / f"{key}.{os.getpid()}"  # another kernel must not load half a file
        with contextlib.suppress(OSError, Failure):  # it is only a cache
            try:
                self._post("/slots/0?action=save", {"filename": draft.name})
                path = draft.replace(self._folder / f"{key}-{_checksum(draft)}")
            finally:
                draft.unlink(missing_ok=True)
            self._trim(keep=path)

    def _trim(self, keep: Path) -> None:
        total = 0
        for path in sorted(self._folder.iterdir(), key=lambda p: p.stat().st_mtime, reverse=True):
            total += path.stat().st_size
            if total > MOST_BYTES and path != keep:
                path.unlink()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
