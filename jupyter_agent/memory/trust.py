"""Signatures, by which a user's own recorded code is told from somebody else's."""

import hmac
import json
import os
import tempfile
from functools import cached_property
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.memory.record import Record

SECRET_FILE = "signing_secret"
SECRET_BYTES = 32
MOST_SIGNATURES = 8  # a notebook that goes round a team stays trusted by each of them


def user_data_folder() -> Path:
    from jupyter_core.paths import jupyter_data_dir

    return Path(jupyter_data_dir()) / "jupyter_agent"


class Signer:
    def __init__(self, data_folder: Path) -> None:
        self._path = data_folder / SECRET_FILE
        self.lasting = True  # False: the secret could not be saved, and ends with this process

    def sign(self, text: str) -> str:
        return hmac.new(self._secret, text.encode(errors="surrogatepass"), "sha256").hexdigest()

    def trusts(self, record: Record) -> bool:
        own = self._signature(record).encode()
        return any(
            hmac.compare_digest(own, signature.encode(errors="replace"))
            for signature in record.get("signature", "").split()
        )

    def endorsed(self, record: Record) -> str:
        """The record's signatures, with this user's among them."""
        own = self._signature(record)
        others = [each for each in record.get("signature", "").split() if each != own]
        return " ".join([*others, own][-MOST_SIGNATURES:])

    def require_lasting(self) -> None:
        if self._secret and not self.lasting:
            raise AgentError(
                "The signing secret, which marks code as trusted by you, cannot be saved in "
                f"{self._path}, so trust will not last. "
                "Delete that file, make its folder writable, or set JUPYTER_DATA_DIR."
            )

    def _signature(self, record: Record) -> str:
        """Covers all that decides what a replay runs, and nothing that copying a cell changes."""
        steps = [
            [step[name] for name in ("id", "tool", "arguments", "outcome")]
            + [step.get("parent"), bool(step.get("cell"))]
            + ([step["facts"]] if step.get("facts") else [])  # older signatures stay valid
            for step in record.get("steps", ())
        ]
        signed = ["turn", record.get("prompt"), bool(record.get("builds")), steps]
        return self.sign(json.dumps(signed, sort_keys=True))

    @cached_property
    def _secret(self) -> bytes:
        try:
            if not self._path.exists():
                self._create()
            if len(secret := self._path.read_bytes()) >= SECRET_BYTES:
                return secret
        except OSError:
            pass
        self.lasting = False
        return os.urandom(SECRET_BYTES)

    def _create(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=self._path.parent)  # readable by its owner alone
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(os.urandom(SECRET_BYTES).hex().encode())
            try:
                os.link(draft, self._path)  # of two kernels that start together, the first wins
            except OSError:
                if not self._path.exists():  # a file system without hard links
                    Path(draft).replace(self._path)
        finally:
            Path(draft).unlink(missing_ok=True)
