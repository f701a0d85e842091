"""The fields of a PDF form, by the names and choices that a person sees."""

from collections.abc import Mapping
from typing import Any

from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.text import counted, one_line

READ_ONLY, RADIO, PUSH_BUTTON, EDITABLE, MULTIPLE = (1 << bit for bit in (0, 15, 16, 18, 21))
OFF = "/Off"
TICKS = {"true": True, "yes": True, "on": True, "x": True, "1": True, "ticked": True}
TICKS |= {"false": False, "no": False, "off": False, "": False, "0": False, "not ticked": False}


@frozen
class Field:
    name: str
    kind: str
    stored: Any
    choices: Mapping[str, str]  # what the file stores, to what a person sees
    flags: int
    hint: str
    longest: int

    def described(self) -> str:
        hint = f" {one_line(self.hint, 80)!r}" if self.hint else ""
        text = f"{self.name} ({self.kind}{', read-only' * (self.flags & READ_ONLY)}){hint}: "
        if self.kind == "check box":
            return text + ("not ticked" if self.stored in ("", OFF) else "ticked")
        stored = self.stored if isinstance(self.stored, list) else [self.stored]
        values = [repr(str(self.choices.get(v, v))) for v in stored if v not in ("", OFF)]
        text += ", ".join(values) or "empty"
        return text + (f"; one of {one_line(self._listed(), 400)}" if self.choices else "")

    def _listed(self) -> str:
        return ", ".join(map(repr, self.choices.values()))

    def encoded(self, value: Any) -> Any:
        if self.flags & READ_ONLY or self.kind == "signature":
            raise ToolError(f"{self.name} cannot be filled: it is read-only or a signature.")
        if isinstance(value, list) and self.kind == "choice" and self.flags & MULTIPLE:
            return [self.encoded(item) for item in value]
        if isinstance(value, list | dict):
            raise ToolError(f"{self.name} takes one value.")
        text = "" if value is None else str(value)
        if self.kind == "check box" and text.casefold() in TICKS:
            return next(iter(self.choices), "/Yes") if TICKS[text.casefold()] else OFF
        if self.kind == "text":
            if self.longest and len(text) > self.longest:
                raise ToolError(f"{self.name} takes at most {counted(self.longest, 'character')}.")
            return text
        for side in (1, 0):  # what a person sees comes before what is stored
            for choice in self.choices.items():
                if choice[side].casefold() == text.casefold():
                    return choice[0]
        if self.kind == "choice" and (self.flags & EDITABLE or not text):
            return text
        allowed = "true or false" if self.kind == "check box" else f"one of {self._listed()}"
        raise ToolError(f"{self.name} takes {allowed}, not {one_line(text, 40)!r}.")


def fields_of(reader: Any) -> dict[str, Field]:
    nodes = {n: f.indirect_reference.get_object() for n, f in (reader.get_fields() or {}).items()}
    fields = (_field(name, node) for name, node in nodes.items() if not _is_group(node))
    return {field.name: field for field in fields if field}


def _kids(node: Any) -> list[Any]:
    return [kid.get_object() for kid in node["/Kids"]] if "/Kids" in node else []


def _is_group(node: Any) -> bool:
    return any("/T" in kid for kid in _kids(node))


def _field(name: str, node: Any) -> Field | None:
    def entry(key: str, default: Any) -> Any:
        value = node.get_inherited(key, default)
        return value.get_object() if hasattr(value, "get_object") else value

    form, flags, options = entry("/FT", ""), int(entry("/Ff", 0)), entry("/Opt", [])
    options = [option.get_object() for option in options]
    kind = {"/Tx": "text", "/Ch": "choice", "/Sig": "signature", "/Btn": "check box"}.get(form)
    if not kind or (form == "/Btn" and flags & PUSH_BUTTON):
        return None
    if form == "/Btn":
        kind = "radio" if flags & RADIO else kind
        choices = {
            str(state): str(options[position]) if position < len(options) else state[1:]
            for position, widget in enumerate(_kids(node) or [node])
            for state in (widget["/AP"]["/N"] if "/AP" in widget else ())
            if state != OFF
        }
    else:
        pairs = [option if isinstance(option, list) else (option, option) for option in options]
        choices = {str(stored): str(seen) for stored, seen in pairs}
    stored = "" if kind == "signature" else entry("/V", "")
    return Field(name, kind, stored, choices, flags, str(entry("/TU", "")), entry("/MaxLen", 0))
