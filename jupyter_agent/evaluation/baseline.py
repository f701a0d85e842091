"""A bare run-code loop: no context, examples, rollback or guards, only the same two caps."""

import ast
import io
import traceback
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.guards import CostCap, RoundCap
from jupyter_agent.core.messages import AssistantMessage, Message, Request, UserMessage
from jupyter_agent.core.model import ContextOverflow
from jupyter_agent.core.text import head_and_tail
from jupyter_agent.core.turn import Ending, Outcome, Status, Step, Turn
from jupyter_agent.core.written_calls import fenced_script
from jupyter_agent.session import Session
from jupyter_agent.tools.script import MODEL_CHARACTERS


def ask(session: Session, prompt: str) -> Turn:
    turn = Turn(prompt)
    session.secrets.refresh()
    try:
        turn.answer = session.secrets.redact(_converse(session, turn))
        turn.status = Status.DONE
    except KeyboardInterrupt:
        turn.status = Status.STOPPED
    except Ending as ending:
        turn.status, turn.reason = ending.status, ending.reason
    except AgentError as error:
        turn.status = Status.LIMIT if isinstance(error, ContextOverflow) else Status.ERROR
        turn.reason = session.secrets.scrub(str(error))
    return turn


def _converse(session: Session, turn: Turn) -> str:
    system = Path(__file__).with_suffix(".md").read_text(encoding="utf-8").strip()
    caps = RoundCap(session.agent), CostCap(session.agent)
    messages: list[Message] = [UserMessage(turn.prompt)]
    while True:
        for cap in caps:
            cap.before_round(turn)
        reply = session.agent.model.reply(Request(system, tuple(messages)), lambda _event: None)
        turn.rounds += 1
        turn.usage += reply.usage
        if not (script := fenced_script(reply.message.text)):
            return reply.message.text
        said, call = script
        turn.steps.append(step := Step(call.name, dict(call.arguments), said=said))
        step.outcome, output = _run(call.arguments["source"], session.shell.user_ns)
        step.result = head_and_tail(session.secrets.redact(output), MODEL_CHARACTERS)
        messages += [AssistantMessage(reply.message.text), UserMessage(f"Output:\n{step.result}")]


def _run(source: str, namespace: dict[str, Any]) -> tuple[Outcome, str]:
    """What the code prints, then its last value or its error."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        try:
            tree = ast.parse(source, "<code>")
            last = tree.body[-1] if tree.body else None
            shown = ast.Expression(last.value) if isinstance(last, ast.Expr) else None
            tree.body = tree.body[:-1] if shown else tree.body
            exec(compile(tree, "<code>", "exec"), namespace)
            if shown and (value := eval(compile(shown, "<code>", "eval"), namespace)) is not None:
                print(value)
        except (Exception, SystemExit) as error:
            return Outcome.ERROR, output.getvalue() + "".join(
                traceback.format_exception_only(error)
            )
    return Outcome.OK, output.getvalue()
