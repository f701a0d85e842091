"""Tools in the form that every provider takes, and the names that models call them by."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import Call, ToolSpec

COMBINERS = ("allOf", "anyOf", "oneOf")
REFUSED_AT_ROOT = (*COMBINERS, "not", "enum", "$ref")
DEEPEST = 4
# What some servers leave round a name: gpt-oss's channel, a namespace, Kimi's number.
DECORATED = lazy_regex(r"\s*(?:to=)?(?:\w+[./:]){0,2}?([\w-]+)(?::\d+|\(\))?\s*(?:<\|.*)?", re.S)


def offered(spec: ToolSpec) -> ToolSpec:
    """Anthropic and OpenAI refuse a whole request if one schema's root is not a plain object."""
    schema = spec.parameters
    if not (rules := {name: schema[name] for name in REFUSED_AT_ROOT if name in schema}):
        return spec
    properties, required = _fields(schema, schema, DEEPEST)
    rest = {name: value for name, value in schema.items() if name not in rules}
    return replace(
        spec,
        description=f"{spec.description}\nThe arguments must also fit: {json.dumps(rules)[:2000]}",
        parameters=rest | {"type": "object", "properties": properties, "required": required},
    )


def _fields(schema: Any, root: Mapping[str, Any], depth: int) -> tuple[dict[str, Any], list[str]]:
    """Each property that any alternative has, and the names that all of them require."""
    if not isinstance(schema, Mapping) or not depth:
        return {}, []
    properties, required = dict(schema.get("properties") or {}), list(schema.get("required") or ())
    groups = {name: schema.get(name) or () for name in COMBINERS}
    for name, group in (groups | {"$ref": [_referred(schema.get("$ref"), root)]}).items():
        branches = [_fields(branch, root, depth - 1) for branch in group]
        for fields, needed in branches:
            for field, kind in fields.items():
                if (known := properties.setdefault(field, kind)) != kind:
                    properties[field] = {"allOf" if name == "allOf" else "anyOf": [known, kind]}
            always = name in ("allOf", "$ref")
            required += [n for n in needed if always or all(n in other for _, other in branches)]
    return properties, list(dict.fromkeys(required))


def _referred(reference: Any, root: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    for step in reference[2:].split("/"):
        root = root.get(step) if isinstance(root, Mapping) else None
    return root


def mended(call: Call, tools: Sequence[ToolSpec]) -> Call:
    """Correct a garbled tool name, but only to that of a tool which was offered."""
    names = {spec.name for spec in tools}
    found = call.name not in names and DECORATED.fullmatch(call.name)
    if not found:
        return call
    # A server that strips special tokens joins the channel to the name.
    name = found[1] if found[1] in names else re.sub(r"(commentary|analysis)$", "", found[1])
    return replace(call, name=name) if name in names else call
