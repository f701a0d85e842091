"""The settings as traitlets. Strongest first: this kernel, the environment, the saved file."""

import json
import os
import typing
from contextlib import suppress
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import traitlets
from traitlets.config import Configurable

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.options import Options
from jupyter_agent.models.files import read_object, write_private

FIELDS = {field.name: field for field in fields(Options)}
TRUTH = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)
UNSET = ("unset", "default", "none")
THOUSANDS = lazy_regex(r"[1-9]\d{0,2}(?:,\d{3})+")
FILE, PREFIX = "settings.json", "JUPYTER_AGENT_"


def config_folder() -> Path:
    from jupyter_core.paths import jupyter_config_dir

    return Path(jupyter_config_dir()) / "jupyter_agent"


def parse(name: str, value: object) -> Any:
    """A setting's value from text or a Python object; an AgentError says what it must be."""
    if name not in FIELDS:
        close = get_close_matches(name, FIELDS, 1)
        hint = f"Did you mean {close[0]}?" if close else "/set lists them."
        raise AgentError(f"There is no setting named {name}. {hint}")
    try:
        return _convert(_kind(name), value, FIELDS[name].metadata["between"])
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError):
        given = "" if name.startswith("extra_") else f", not {value!r}"  # they may hold keys
        raise AgentError(f"{name} must be {expected(name)}{given}.") from None


def _kind(name: str) -> Any:
    kind = FIELDS[name].type
    return parts[0] if type(None) in (parts := typing.get_args(kind)) else kind


def expected(name: str) -> str:
    kind = _kind(name)
    origin, between = typing.get_origin(kind) or kind, FIELDS[name].metadata["between"]
    if origin is typing.Literal:
        return f"one of {', '.join(typing.get_args(kind))}"
    if between:
        noun = "a whole number" if kind is int else "a number"
        return f"{noun} from {between[0]:,}" + (f" to {between[1]}" if between[1] < 1e18 else " up")
    names = {bool: "true or false", str: "text", tuple: "a list, separated by commas"}
    return names.get(origin, 'a JSON object, such as {"name": value}')


def _convert(kind: Any, value: Any, between: tuple[float, float] | None) -> Any:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if kind is Any:
        return json.loads(json.dumps(value, allow_nan=False))
    if origin is typing.Literal:
        return {choice.lower(): choice for choice in parts}[str(value).strip().lower()]
    if origin is bool:
        return TRUTH[str(value).strip().lower()]
    if origin in (int, float):
        text = str(value).strip().removeprefix("$")
        number = float(text.replace(",", "") if THOUSANDS.fullmatch(text) else text)
        low, high = between or (1, float("inf"))
        if not low <= number <= high or (origin is int and not number.is_integer()):
            raise ValueError
        return origin(number)
    if origin is tuple:
        if isinstance(value, str):
            value = json.loads(value) if value.lstrip().startswith("[") else value.split(",")
        return tuple(filter(None, (str.strip(item) for item in value)))
    if origin is dict:
        items = dict.items(json.loads(value) if isinstance(value, str) else value)
        return {key: _convert(parts[1], item, None) for key, item in items}
    return str.strip(os.fspath(value))


class _Setting(traitlets.Any):
    """None until it is set in this kernel."""

    def validate(self, owner: object, value: object) -> Any:
        return parse(self.name or "", value)


_Traits: type[Configurable] = type(
    "_Traits",
    (Configurable,),
    {
        name: _Setting(allow_none=True, help=field.metadata["help"]).tag(config=True)
        for name, field in FIELDS.items()
    },
)


class JupyterAgent(_Traits):  # type: ignore[misc, valid-type]
    """The settings of one kernel: `%config JupyterAgent.mode = "discuss"`."""

    def __init__(self, folder: Path, **configuration: Any) -> None:
        self._file = folder / FILE
        self._options: Options | None = None
        self._outside: dict[str, tuple[object, str]] = {}
        self._unreadable: list[str] = []
        self._faults: list[str] = []
        super().__init__(**configuration)
        self.observe(self._forget, names=list(FIELDS))
        self.reload()

    def reload(self) -> None:
        """Read the environment and the saved file again, as before each prompt."""
        self._unreadable = []
        try:
            saved = self._saved()
        except AgentError as error:
            self._unreadable, saved = [str(error)], {}
        outside = {name: (saved[name], str(self._file)) for name in FIELDS if name in saved}
        for name in FIELDS:
            if text := os.environ.get(variable := PREFIX + name.upper()):
                outside[name] = (text, variable)
        if outside != self._outside:
            self._outside, self._options = outside, None

    def options(self) -> Options:
        if self._options is None:
            values, faults = {}, []
            for name in FIELDS:
                if (own := getattr(self, name)) is not None:
                    values[name] = own
                elif name in self._outside:
                    value, source = self._outside[name]
                    try:
                        values[name] = parse(name, value)
                    except AgentError as error:
                        faults.append(f"{source}: {error}")
            self._options, self._faults = Options(**values), faults
        return self._options

    def faults(self) -> list[str]:
        """What is wrong outside this kernel. No turn runs on a guess at what was meant."""
        self.options()
        return [*self._unreadable, *self._faults]

    def misspellings(self) -> list[str]:
        """Variables and saved names that nothing reads, though they are nearly a setting's."""
        given = {v: v.removeprefix(PREFIX).lower() for v in os.environ if v.startswith(PREFIX)}
        with suppress(AgentError):
            given |= {f"{name} in {self._file}": name for name in self._saved()}
        return [
            f"{where} is no setting, and is ignored. Did you mean {' or '.join(close)}?"
            for where, name in given.items()
            if name not in (*FIELDS, "api_key")
            if (close := get_close_matches(name, FIELDS, 2, cutoff=0.75))
        ]

    def source(self, name: str) -> str:
        if getattr(self, name) is not None:
            return "this kernel"
        where = self._outside.get(name, ("", "default"))[1]
        return "saved" if where == str(self._file) else where

    def set(self, name: str, text: object, save: bool = False) -> None:
        word = "unset" if text is None else str(text).lower()
        # "none" takes a setting back, unless it is one of that setting's own values.
        unset = name in FIELDS and word in UNSET and word not in typing.get_args(_kind(name))
        value = None if unset else parse(name, text)
        if save:
            self._save(name, value)
        setattr(self, name, value)
        self.reload()

    def _forget(self, _change: object) -> None:
        self._options = None

    def _saved(self) -> dict[str, Any]:
        try:
            return read_object(self._file)
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", error)
            raise AgentError(f"Cannot read {self._file} ({cause}). Mend or delete it.") from None

    def _save(self, name: str, value: object) -> None:
        saved = {k: v for k, v in (self._saved() | {name: value}).items() if v is not None}
        try:
            write_private(self._file, saved)
        except OSError as error:
            raise AgentError(f"Cannot save to {self._file}: {error.strerror}.") from None
