"""The part of an attempt that runs inside its kernel."""

import json
from dataclasses import asdict
from pathlib import Path

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.turn import Status, Turn
from jupyter_agent.evaluation import baseline
from jupyter_agent.evaluation.results import Arm, Attempt
from jupyter_agent.session import Session


def load(table: str) -> None:
    """With no table it only makes ready, so that imports do not count in the question's time."""
    import pandas as pd

    if not table:
        return
    frame = pd.read_csv(table)
    if len(frame.columns) == 1 and any(mark in frame.columns[0] for mark in ";\t|"):
        raise AgentError("its columns are not separated by commas")
    Session.current().shell.user_ns["df"] = frame


def answer(arm: Arm, prompt: str, report: str) -> None:
    """The attempt goes to a file, because the model's code may do anything to the streams."""
    session = Session.current()
    try:
        turn = session.ask(prompt) if arm == "agent" else baseline.ask(session, prompt)
    except AgentError as error:
        turn = Turn(prompt, status=Status.ERROR, reason=str(error))
    steps = [
        {"tool": s.tool, "arguments": s.arguments, "outcome": s.outcome, "result": s.result}
        for s in turn.steps
    ]
    usage = turn.usage
    attempt = Attempt(
        turn.status, turn.reason, turn.answer, turn.rounds,
        usage.input_tokens, usage.output_tokens, usage.cost, steps=steps,
    )  # fmt: skip
    written = json.dumps(asdict(attempt), default=str)
    Path(report).write_text(written, encoding="utf-8")
    session.models.close()
