"""A function's parameters as JSON Schema, and a model's arguments checked against one."""

import inspect
import json
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jupyter_agent.core.errors import ToolError

NAMES = {str: "string", int: "integer", float: "number", bool: "boolean"}
TYPES: Mapping[str, type | tuple[type, ...]] = {
    "string": str, "integer": int, "number": (int, float), "boolean": bool,
    "array": list, "object": dict,
}  # fmt: skip


def schema_of(function: Callable[..., object], skip: int = 0) -> dict[str, Any]:
    """Raises TypeError for a parameter that JSON cannot carry."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[skip:]
    for parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"`{parameter}` cannot be passed by name")
        if parameter.annotation is parameter.empty:
            raise TypeError(f"`{parameter.name}` has no type annotation")
    return _object(
        {p.name: p.annotation for p in parameters},
        [p.name for p in parameters if p.default is p.empty],
    )


def _object(fields: Mapping[str, Any], required: Sequence[str]) -> dict[str, Any]:
    schema = {"type": "object", "properties": {name: _schema(t) for name, t in fields.items()}}
    return {**schema, "required": list(required)} if required else schema


def _schema(annotation: Any) -> dict[str, Any]:
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if annotation is Any:
        return {}
    if origin in NAMES:
        return {"type": NAMES[origin]}
    if origin is typing.Annotated:
        return {**_schema(parts[0]), "description": str(parts[1])}
    if origin is typing.Literal:
        return {**_schema(type(parts[0])), "enum": list(parts)}
    if origin in (typing.Union, types.UnionType):
        choices = [_schema(part) for part in parts if part is not types.NoneType]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if typing.is_typeddict(origin):
        fields = typing.get_type_hints(origin, include_extras=False)
        return _object(fields, [name for name in fields if name in origin.__required_keys__])
    if origin in (list, Sequence):
        return {"type": "array", "items": _schema(parts[0]) if parts else {}}
    if origin in (dict, Mapping):
        return {"type": "object"}
    raise TypeError(f"{getattr(origin, '__name__', origin)} is not a type that JSON can carry")


def checked(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as the schema wants them, or a ToolError that says what to send instead."""
    known = schema.get("properties")
    if known is None:
        return dict(arguments)
    given = {name: value for name, value in arguments.items() if value is not None}
    unknown = [] if schema.get("additionalProperties") else [n for n in given if n not in known]
    missing = [name for name in schema.get("required", ()) if name not in given]
    if unknown or missing:
        faults = [f"`{name}` is missing" for name in missing]
        faults += [f"`{name}` is not an argument" for name in unknown]
        raise ToolError(f"{'; '.join(faults)}. The arguments are: {', '.join(known) or 'none'}.")
    return {name: _value(name, value, known.get(name, {})) for name, value in given.items()}


def _value(name: str, value: Any, schema: Any) -> Any:
    kind = schema.get("type") if isinstance(schema, Mapping) else None
    if not isinstance(kind, str) or kind not in TYPES:
        return value
    if isinstance(value, str) and kind == "array" and not value.lstrip().startswith(("[", "{")):
        value = [value]
    if isinstance(value, str) and kind != "string":  # small models quote numbers and lists
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ToolError(f"`{name}` must be of type {kind}.") from None
    if kind == "string" and type(value) in (int, float):
        value = str(value)
    if isinstance(value, str) and value not in (choices := schema.get("enum", [value])):
        value = next((c for c in choices if str(c).lower() == value.lower()), value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, TYPES[kind]) or (isinstance(value, bool) and kind != "boolean"):
        raise ToolError(f"`{name}` must be of type {kind}.")
    if "enum" in schema and value not in schema["enum"]:
        raise ToolError(f"`{name}` must be one of: {', '.join(map(str, schema['enum']))}.")
    if isinstance(value, list):
        return [_value(f"{name}[{i}]", item, schema.get("items")) for i, item in enumerate(value)]
    return checked(value, schema) if isinstance(value, dict) else value
