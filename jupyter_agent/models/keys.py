"""API keys: from a command, the environment or the user's key file, in that order."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from jupyter_agent.core.model import ModelError
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.text import one_line
from jupyter_agent.models.failures import KeyProblem
from jupyter_agent.models.files import read_object, write_private
from jupyter_agent.models.providers import Provider

COMMAND_SECONDS = 60
COMMAND_KEY_LASTS = 300  # seconds; a refused key is asked for again sooner


class Keys:
    def __init__(self, path: Path, secrets: Secrets) -> None:
        self._path, self._secrets = path, secrets
        self._printed: dict[str, tuple[float, str]] = {}
        with contextlib.suppress(ModelError):  # reported when a key is needed
            self._saved()

    def get(self, provider: Provider, command: str = "") -> str:
        """Empty only for a provider that needs none, or whose cloud has a sign-in."""
        key = self._from_command(command) if command else self.find(provider)[0]
        if not key and provider.needs_key and not provider.cloud:
            raise KeyProblem(
                f"There is no key for {provider.label}. Set {provider.key_variables[0]}, "
                "or enter one with `/model choose`."
            )
        return key

    def find(self, provider: Provider) -> tuple[str, str]:
        """The key and where it came from, or two empty strings."""
        for variable in provider.key_variables:
            if key := os.environ.get(variable, "").strip():
                return self._checked(key, variable), variable
        if key := self._saved().get(provider.name, ""):
            return self._checked(key, str(self._path)), str(self._path)
        return "", ""

    def save(self, provider: Provider, key: str | None) -> None:
        """A key of None removes the saved one."""
        saved = {name: old for name, old in self._saved().items() if name != provider.name}
        if key is not None:
            saved[provider.name] = self._checked(key.strip().strip("\"'"), "what was entered")
        try:
            write_private(self._path, saved)
        except OSError as error:
            raise ModelError(
                f"The key could not be saved in {self._path} ({error.strerror}). "
                "Set it in the environment instead."
            ) from None

    def expire(self) -> None:
        self._printed.clear()

    def _saved(self) -> dict[str, str]:
        try:
            saved = {n: key for n, key in read_object(self._path).items() if isinstance(key, str)}
        except (OSError, ValueError, RecursionError):
            raise ModelError(
                f"{self._path} cannot be read. Fix that file, or delete it and enter your keys "
                "again."
            ) from None
        self._secrets.add(saved.values())
        return saved

    def _checked(self, key: str, source: str) -> str:
        self._secrets.add([key, *key.split()])
        if not key or not key.isascii() or not key.isprintable() or " " in key:
            raise ModelError(
                f"There is no usable key in {source}: a key is one word of plain characters. Copy "
                "it again, with no spaces."
            )
        return key

    def _from_command(self, command: str) -> str:
        until, key = self._printed.get(command, (0.0, ""))
        if time.monotonic() >= until:
            key = self._checked(self._run(command).strip(), "the output of api_key_command")
            self._printed = {command: (time.monotonic() + COMMAND_KEY_LASTS, key)}
        return key

    def _run(self, command: str) -> str:
        process = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True, errors="replace", start_new_session=True,
        )  # fmt: skip
        try:
            output, complaint = process.communicate(timeout=COMMAND_SECONDS)
        except subprocess.TimeoutExpired:
            raise ModelError(
                f"api_key_command did not end within {COMMAND_SECONDS} s. Try it in a terminal."
            ) from None
        finally:
            if process.returncode is None:
                _kill(process)
        if process.returncode:
            self._secrets.add([output.strip()])
            raise ModelError(
                f"api_key_command failed with status {process.returncode} "
                f"({one_line(self._secrets.scrub(complaint[:4000]))}). Try it in a terminal."
            )
        return output


def _kill(process: subprocess.Popen[str]) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
