"""A turn as the JSON that `schema.json` describes, and back again."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, get_args

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.messages import Usage
from jupyter_agent.core.options import Mode, Share
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.core.turn import Approver, Outcome, Status, Step, Turn

Record = dict[str, Any]
Scrub = Callable[[str], str]

VERSION = 1
METADATA_KEY = "jupyter_agent"
MIME_TYPE = "application/vnd.jupyter-agent.turn+json"

RESULTS_A_TURN = 1400  # characters, shared among its steps
SHORTEST_RESULT = 120
LONGEST_REMARK = 240
DEEPEST_ARGUMENT = 32
LARGEST_COUNT = 10**12
LARGEST_AMOUNT = 10**11
ID = lazy_regex(r"[A-Za-z0-9_-]{1,64}")
TOKEN_COUNTS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")
MODES, SHARES = get_args(Mode), get_args(Share)


class Damaged(ValueError):
    """A record that does not follow the schema."""


def encode(turn: Turn, scrub: Scrub = str) -> Record:
    """`scrub` sees every text whole, before shortening could cut a secret in two."""

    def clean(text: str) -> str:
        return scrub(text).encode(errors="replace").decode()  # a lone surrogate cannot be saved

    room = max(SHORTEST_RESULT, RESULTS_A_TURN // max(len(turn.steps), 1))
    cost, answer = turn.usage.cost, clean(turn.answer)
    if_any = {
        "unfound": [number for number in turn.unfound if number in answer],
        "reason": clean(turn.reason),
        "irreproducible": clean(turn.irreproducible),
        "stale": clean(turn.stale),
        "follows": turn.follows,
        "quotes": turn.quotes,
        "kernel_mode": turn.kernel_mode,
        "reads": _plain(turn.reads, clean),
        "sources": _plain(turn.sources, clean),
        "continued_in": turn.continued_in,
    }
    return in_key_order(
        {
            "id": turn.id,
            "revision": turn.revision,
            "time": _number(round(turn.time, 3)),
            "origin": turn.origin,
            "prompt": clean(turn.prompt),
            "mode": turn.mode,
            "share": turn.share,
            "model": clean(turn.model),
            "steps": [_encode_step(step, turn.share, room, clean) for step in turn.steps],
            "answer": answer,
            "status": turn.status.value,
            "rounds": turn.rounds,
            "seconds": _number(round(turn.seconds, 1)),
            "usage": in_key_order(
                {name: count for name, count in asdict(turn.usage).items() if count}
                | {"cost": None if cost is None else _number(round(cost, 6))}
            ),
            "signature": turn.signature,
        }
        | {name: value for name, value in if_any.items() if value}
    )


def _encode_step(step: Step, share: Share, room: int, clean: Scrub) -> Record:
    arguments = _plain(step.arguments, clean)
    if isinstance(arguments.get("source"), str):
        arguments["source"] = arguments["source"].splitlines(keepends=True)
    if_any = {
        "round": step.round,
        "said": head_and_tail(clean(step.said), LONGEST_REMARK),
        "parent": step.parent,
        "effects": sorted(effect.value for effect in step.effects),
        "approved_by": step.approved_by.value,
        "result": head_and_tail(clean(step.result), room),
        "schema_result": share == "schema" and head_and_tail(clean(step.schema_result or ""), room),
        "digest": step.digest,
        "reads": _plain(step.reads, clean),
        "facts": _plain(step.facts, clean),
        "passing": step.passing,
        "cell": step.cell,
    }
    return in_key_order(
        {"id": step.id, "tool": clean(step.tool), "arguments": arguments}
        | {"outcome": step.outcome.value}
        | {name: value for name, value in if_any.items() if value}
        | ({} if step.restored else {"restored": False})
    )


def _plain(value: Any, clean: Scrub, depth: int = 0) -> Any:
    """As JSON that comes back from a browser unchanged. A script can pass a tool any object."""
    if isinstance(value, str):
        return clean(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(value) if abs(value) < 2**53 else f"<{type(value).__name__}>"
    if depth < DEEPEST_ARGUMENT and isinstance(value, Mapping):
        return in_key_order({clean(str(k)): _plain(v, clean, depth + 1) for k, v in value.items()})
    if depth < DEEPEST_ARGUMENT and isinstance(value, list | tuple):
        return [_plain(item, clean, depth + 1) for item in value]
    return f"<{type(value).__name__}>"


def _number(value: float) -> float:
    return int(value) if value == math.floor(value) else float(value)  # JavaScript writes 1.0 as 1


def in_key_order(record: Mapping[str, Any]) -> Record:
    return dict(sorted(record.items()))


def tombstone(turn_id: str, revision: int) -> Record:
    return {"cleared": True, "id": turn_id, "revision": revision}


def is_tombstone(record: Record) -> bool:
    return record.get("cleared") is True


def without_results(record: Record) -> Record:
    """The record without what its steps printed."""
    return _without(record, ("result", "schema_result"))


def code_only(record: Record) -> Record:
    """Prompts and calls alone. A digest goes too: that of a short output can be guessed."""
    kept = _without(record, ("result", "schema_result", "said", "digest", "reads"))
    about_answer = ("answer", "unfound", "quotes", "reason", "stale", "reads", "sources")
    return {name: value for name, value in kept.items() if name not in about_answer}


def _without(record: Record, names: tuple[str, ...]) -> Record:
    if is_tombstone(record):
        return record
    steps = [{k: v for k, v in step.items() if k not in names} for step in record["steps"]]
    return record | {"steps": steps}


def decode(record: Any) -> Turn | None:
    """None for a tombstone, the marker that a removed turn leaves. Raises Damaged."""
    fields = _Fields(record, "id", "revision")
    turn_id, revision = fields.id(), fields.count("revision", least=1)
    try:
        json.dumps(record, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        raise Damaged("it holds text or a number that JSON cannot carry") from None
    if is_tombstone(record):
        return None
    fields = _Fields(record, "time", "prompt", "status", "steps")
    usage = _Fields(fields.of("usage", dict, {}))
    fields.count("builds")
    return Turn(
        id=turn_id,
        revision=revision,
        time=fields.amount("time"),
        origin=fields.optional_text("origin"),
        prompt=fields.text("prompt"),
        mode=fields.among("mode", MODES),
        share=fields.among("share", SHARES),
        model=fields.text("model"),
        steps=[_decode_step(step) for step in fields.of("steps", list, [])],
        answer=fields.text("answer"),
        unfound=fields.texts("unfound"),
        stale=fields.text("stale"),
        follows=fields.text("follows"),
        quotes=fields.texts("quotes"),
        kernel_mode=fields.text("kernel_mode"),
        sources=fields.texts_by_name("sources"),
        reads=fields.texts_by_name("reads"),
        continued_in=fields.texts("continued_in"),
        status=fields.among("status", STATUSES),
        reason=fields.text("reason"),
        irreproducible=fields.text("irreproducible"),
        usage=Usage(
            **{name: usage.count(name) for name in TOKEN_COUNTS},
            cost=None if usage.record.get("cost") is None else usage.amount("cost"),
        ),
        rounds=fields.count("rounds"),
        seconds=fields.amount("seconds"),
        signature=fields.text("signature"),
    )


STATUSES, OUTCOMES, APPROVERS, EFFECTS = map(tuple, (Status, Outcome, Approver, Effect))


def _decode_step(record: Any) -> Step:
    fields = _Fields(record, "id", "tool", "arguments", "outcome")
    arguments = dict(fields.of("arguments", dict, {}))
    if _nests_too_deep(arguments):
        raise Damaged("its arguments nest too deeply")
    lines = arguments.get("source")
    if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
        arguments["source"] = "".join(lines)
    effects = fields.of("effects", list, [])
    if not all(effect in EFFECTS for effect in effects):
        raise Damaged("`effects` is not valid")
    return Step(
        id=fields.id(),
        tool=fields.text("tool"),
        arguments=arguments,
        round=fields.count("round"),
        said=fields.text("said"),
        parent=fields.optional_text("parent"),
        outcome=fields.among("outcome", OUTCOMES),
        effects=frozenset(map(Effect, effects)),
        approved_by=fields.among("approved_by", APPROVERS),
        result=fields.text("result"),
        schema_result=fields.optional_text("schema_result"),
        digest=fields.text("digest"),
        reads=fields.texts_by_name("reads"),
        facts=fields.texts_by_name("facts"),
        restored=fields.of("restored", bool, True),
        passing=fields.of("passing", bool, False),
        cell=fields.optional_text("cell"),
    )


def _nests_too_deep(value: Any, depth: int = 0) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth > DEEPEST_ARGUMENT or any(_nests_too_deep(item, depth + 1) for item in items)


class _Fields:
    """Typed reading of one JSON object. Importing jsonschema would cost more than all of it."""

    def __init__(self, record: Any, *required: str) -> None:
        if not isinstance(record, dict):
            raise Damaged("it is not an object")
        for name in required:
            if name not in record:
                raise Damaged(f"`{name}` is missing")
        self.record = record

    def of(self, name: str, kind: Any, default: Any) -> Any:
        value = self.record.get(name, default)
        return self._valid(name, value, isinstance(value, kind))

    def text(self, name: str) -> Any:
        return self.of(name, str, "")

    def texts(self, name: str) -> list[str]:
        items = self.of(name, list, [])
        return list(self._valid(name, items, all(isinstance(each, str) for each in items)))

    def texts_by_name(self, name: str) -> dict[str, str]:
        items = self.of(name, dict, {})
        return dict(self._valid(name, items, all(isinstance(each, str) for each in items.values())))

    def optional_text(self, name: str) -> Any:
        return self.of(name, (str, type(None)), None)

    def id(self) -> Any:
        return self._valid("id", self.text("id"), ID.fullmatch(self.text("id")))

    def count(self, name: str, least: int = 0) -> int:
        value = self.record.get(name, 0)
        fits = type(value) in (int, float) and least <= value <= LARGEST_COUNT and value % 1 == 0
        return int(self._valid(name, value, fits))

    def amount(self, name: str) -> float:
        value = self.record.get(name, 0)
        fits = type(value) in (int, float) and 0 <= value <= LARGEST_AMOUNT
        return float(self._valid(name, value, fits))

    def among(self, name: str, choices: tuple[Any, ...]) -> Any:
        value = self.record.get(name, choices[0])
        return choices[choices.index(self._valid(name, value, value in choices))]

    @staticmethod
    def _valid(name: str, value: Any, fits: object) -> Any:
        if not fits:
            raise Damaged(f"`{name}` is not valid")
        return value
