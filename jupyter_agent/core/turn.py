"""A turn is one prompt and all that follows; a step is one tool call within it."""

import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from jupyter_agent.core.effects import Effect
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.messages import Image, Usage
from jupyter_agent.core.options import Mode, Share

SIDEBAR = "sidebar"
SERVED = "mcp:"  # begins the model name of a client of `/serve`
CODE = "code"  # among a step's facts
CELL_ID = r"(\bcell \d+) \([\da-f]{8}\)"  # as Fix with agent and Ctrl+K name a cell to the model
LASTS = "lasts"  # among the facts of a step that wrote to a database which outlives the kernel
RUN_NO_CODE = ("question", "load_tools", "load_skill")
STOPPED_BY_USER = "Stopped by the user."


class Status(StrEnum):
    DONE = "done"
    STOPPED = "stopped"
    LIMIT = "limit"
    ERROR = "error"


class Outcome(StrEnum):
    OK = "ok"
    ERROR = "error"
    DENIED = "denied"
    REFUSED = "refused"
    SKIPPED = "skipped"
    STOPPED = "stopped"


class Approver(StrEnum):
    NOBODY = ""
    RULE = "rule"  # it needed no approval
    USER = "user"
    GRANT = "grant"
    SETTING = "setting"  # approve=all


@frozen
class Result:
    """What a call came to."""

    text: str  # for the model, already bounded
    summary: str = ""  # one line for the user; the first line of `text` if empty
    outcome: Outcome = Outcome.OK
    images: tuple[Image, ...] = ()
    schema_text: str | None = None  # for the model under share=schema; None withholds it all
    receipts: tuple[str, ...] = ()  # lines shown beneath the step
    files: tuple[Path, ...] = ()  # made for the user, and shown as links
    fingerprint: str = ""  # an error's type, file and line, for the guards
    output: str = ""  # a script's own output, without receipts or remarks
    outputs: tuple[Mapping[str, Any], ...] = ()  # the same as notebook outputs
    reads: Mapping[str, str] = field(default_factory=dict)  # fingerprints of the data it read
    restored: bool = True  # False: it failed, and left changes behind
    facts: Mapping[str, str] = field(default_factory=dict)  # see `Step.facts`


def new_id() -> str:
    return os.urandom(6).hex()


@dataclass
class Step:
    tool: str
    arguments: dict[str, Any]
    id: str = field(default_factory=new_id)
    round: int = 0
    said: str = ""  # what the model wrote before this round's first call
    parent: str | None = None  # the step whose script or sub-agent made this call
    outcome: Outcome = Outcome.STOPPED  # until it ends some other way
    effects: frozenset[Effect] = frozenset()
    approved_by: Approver = Approver.NOBODY
    result: str = ""
    schema_result: str | None = None
    output: str = ""  # in this kernel only; the record keeps `result` and `digest`
    digest: str = ""  # of the full output, less addresses, timings and the like
    reads: dict[str, str] = field(default_factory=dict)
    restored: bool = True
    passing: bool = False  # a read-only mode took back what it bound, when the turn ended
    lasts: bool = False  # it wrote to a database that outlives the kernel; not in the record
    cell: str | None = None  # the ordinary cell that this script became
    # What a replay or an export must know. Signed, and kept by `strip --results`: so no data.
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def code(self) -> str:
        """Plain Python with the effect that this step left in the kernel. Empty if it left none."""
        is_script = (self.tool, self.outcome) == ("run_script", Outcome.OK)
        return self.facts.get(CODE, str(self.arguments.get("source", "")) if is_script else "")

    @property
    def new_mode(self) -> str:
        """The mode that this step switched to, if it did."""
        switched = (self.tool, self.outcome) == ("switch_mode", Outcome.OK)
        return str(self.arguments.get("mode", "")) if switched else ""


@dataclass
class Turn:
    prompt: str
    origin: str | None = None  # a cell id, SIDEBAR, or None where the front end gives no ids
    id: str = field(default_factory=new_id)
    revision: int = 1
    time: float = field(default_factory=time.time)
    mode: Mode = "normal"
    kernel_mode: str = ""  # Discuss or Plan, if that was set for later turns too
    share: Share = "values"
    model: str = ""
    steps: list[Step] = field(default_factory=list, repr=False)
    answer: str = ""
    unfound: list[str] = field(default_factory=list)  # its numbers that no output supports
    status: Status = Status.STOPPED  # until it ends some other way
    reason: str = ""  # why it ended, unless it is done
    irreproducible: str = ""  # why a replay cannot bring the same state about
    stale: str = ""  # why its last replay did not bear out its answer
    # Its answer rests on the turns whose numbers it quotes. If it looked at nothing itself, it also
    # rests on the turn before it, and on these variables.
    follows: str = ""
    quotes: list[str] = field(default_factory=list, repr=False)
    reads: dict[str, str] = field(default_factory=dict, repr=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False)  # see history/lineage.py
    continued_in: list[str] = field(default_factory=list, repr=False)  # its /continue cells
    usage: Usage = field(default_factory=Usage)
    rounds: int = 0
    seconds: float = 0.0
    grants: tuple[str, ...] = ()  # the labels of those that were on at its end; never stored
    signature: str = field(default="", repr=False)

    @property
    def shown_prompt(self) -> str:
        """For a reader, to whom a cell's id means nothing."""
        return re.sub(CELL_ID, r"\1", self.prompt)

    @property
    def tried(self) -> list[Step]:
        """The steps that were allowed to run, and could have computed something."""
        return [step for step in self.steps if step.approved_by and step.tool not in RUN_NO_CODE]

    @property
    def without_code(self) -> str:
        """The warning for an answer that rests on no step, if this is one."""
        has_run = any(step.outcome is Outcome.OK for step in self.tried)
        if self.status is not Status.DONE or has_run or self.is_served or self.mode == "plan":
            return ""
        return f"No code {'succeeded' if self.tried else 'was run'} for this answer."

    @property
    def is_served(self) -> bool:
        """Whether it is one call by a client of `/serve`, with no question and no answer."""
        return self.model.startswith(SERVED)


class Ending(BaseException):
    """Ends the turn from anywhere inside it. No script's `except Exception` can swallow it."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason
