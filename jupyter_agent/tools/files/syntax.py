"""Finding a file's first syntax error without running any of it."""

import json
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import one_line
from jupyter_agent.files.text import readable


@frozen
class Fault:
    place: str
    message: str  # it may quote the file

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


def _python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(text, "<file>", "exec", dont_inherit=True)


def _toml(text: str) -> None:
    import tomllib

    tomllib.loads(text)


def _yaml(text: str) -> None:
    import yaml

    try:
        for _ in yaml.parse(text, yaml.SafeLoader):
            pass
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


CHECKS: Mapping[str, Callable[[str], object]] = {
    ".py": _python, ".pyi": _python, ".json": json.loads, ".toml": _toml,
    ".yaml": _yaml, ".yml": _yaml,
}  # fmt: skip


def fault_in(text: str, path: Path) -> Fault | None:
    """None too for a kind of file that has no check."""
    try:
        CHECKS.get(path.suffix.lower(), len)(readable(text))
    except SyntaxError as error:
        quoted = f" in `{one_line(error.text)}`" if error.text else ""
        return Fault(f"line {error.lineno}", f"{error.msg}{quoted}")
    except ValueError as error:
        places = re.findall(r"line \d+", str(error))
        return Fault(places[0] if places else "the end", one_line(str(error), 300))
    except (RecursionError, MemoryError):
        return Fault("the whole file", "nested too deeply")
    return None
