"""Taking one step: check the arguments, pass the gate, run the tool, record what came of it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from jupyter_agent.core.effects import Assessment
from jupyter_agent.core.errors import AgentError, BadArgument, ToolError
from jupyter_agent.core.events import Emit, StepBegan, StepEnded
from jupyter_agent.core.gate import Gate, refused
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.options import Options
from jupyter_agent.core.parameters import checked
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.core.stop import stop_allowed
from jupyter_agent.core.text import one_line
from jupyter_agent.core.tools import Tool
from jupyter_agent.core.turn import CODE, LASTS, Ending, Outcome, Result, Step, Turn

MALFORMED = "malformed call"
STOPPED = "Stopped before it finished."
NO_VALUES = "this tool would show values, and share=schema is set."


class Interrupted(KeyboardInterrupt):
    """Stop, from a tool that can still say what it had done."""

    def __init__(self, result: Result) -> None:
        self.result = result


def malformed(problem: str) -> Result:
    text = f"The call did not run. {problem}"
    return Result(text, problem, Outcome.ERROR, schema_text=text, fingerprint=MALFORMED)


class Steps:
    def __init__(
        self,
        gate: Gate,
        hooks: Sequence[Hook],
        options: Callable[[], Options],
        secrets: Secrets,
        emit: Emit,
    ) -> None:
        self._gate, self._hooks, self._options = gate, hooks, options
        self._secrets, self._emit = secrets, emit
        self.context: object = None  # what each tool gets as its first argument
        self.open: list[Step] = []  # the running step, after those that it runs within

    def take(
        self, turn: Turn, step: Step, tool: Tool | None, instead: Result | None, for_model: bool
    ) -> Result:
        """Run a step, or settle it with `instead`. However it ends, it gets a result."""
        step.parent = self.open[-1].id if self.open else None
        turn.steps.append(step)
        self.open.append(step)
        result = Result(STOPPED, outcome=Outcome.STOPPED, schema_text=STOPPED)
        try:
            if tool is None or instead is not None:
                self._begin(step, tool, Assessment())
                result = instead or malformed(f"There is no tool named {step.tool}.")
            else:
                result = self._attempt(turn, step, tool, for_model)
        except Interrupted as stop:
            result = stop.result
            raise KeyboardInterrupt from None  # the result is this step's, and not its parent's
        except Ending as ending:
            result = replace(result, text=ending.reason, schema_text=ending.reason)
            raise
        finally:
            self.open.pop()
            result = self._settle(step, result)
        for hook in self._hooks:
            hook.after_step(turn, step, result)
        return result

    def _attempt(self, turn: Turn, step: Step, tool: Tool, for_model: bool) -> Result:
        try:
            step.arguments = checked(step.arguments, tool.spec.parameters)
        except ToolError as error:
            self._begin(step, tool, Assessment())
            return malformed(str(error))
        arguments = {**tool.defaults, **step.arguments}
        assessment = self._assess(tool, arguments, for_model)
        if isinstance(assessment, Result):
            self._begin(step, tool, Assessment())
            return assessment
        assessment = self._begin(step, tool, assessment)
        step.effects, step.lasts = assessment.effects, assessment.asks_on_replay
        for hook in self._hooks:
            if stand_in := hook.before_step(turn, step):
                return stand_in
        with stop_allowed():
            decision = self._gate.decide(tool, assessment, self._options())
        if isinstance(decision, Result):
            return decision
        step.approved_by = decision
        try:
            with stop_allowed():
                result = tool.run(self.context, **arguments)
            if tool.as_code and result.outcome is Outcome.OK:
                result = replace(result, facts={CODE: tool.as_code(arguments), **result.facts})
            return result
        except Exception as error:
            return _failure(tool, error)

    def _assess(
        self, tool: Tool, arguments: dict[str, Any], for_model: bool
    ) -> Assessment | Result:
        if for_model and self._options().share == "schema" and not tool.keeps_schema:
            return refused(NO_VALUES)
        try:
            with stop_allowed():
                return tool.effects(self.context, **arguments)
        except Exception as error:
            return _failure(tool, error)

    def _begin(self, step: Step, tool: Tool | None, assessment: Assessment) -> Assessment:
        declared = tool.headline_for(step.arguments) if tool else step.tool
        headline = one_line(assessment.headline or declared)
        shown = assessment.body, assessment.language
        if not assessment.body and step.arguments:
            body = json.dumps(step.arguments, indent=2, ensure_ascii=False, default=str)
            assessment = replace(assessment, body=body, language="json")
            shown = _sole_text(step, headline) or (body, "json")
        self._emit(StepBegan(step, headline, *shown))
        return replace(assessment, title=assessment.title or headline)

    def _settle(self, step: Step, result: Result) -> Result:
        self._secrets.refresh()
        scrub = self._secrets.scrub
        result = replace(
            result,
            text=scrub(result.text),
            summary=scrub(result.summary),
            output=scrub(result.output),
            receipts=tuple(map(scrub, result.receipts)),
        )
        step.outcome, step.result = result.outcome, result.text
        step.schema_result, step.output = result.schema_text, result.output
        step.reads, step.restored = dict(result.reads), result.restored
        step.facts = dict(result.facts) | (
            {LASTS: "yes"} if step.lasts and step.approved_by else {}
        )
        self._emit(StepEnded(step, result))
        return result


def _sole_text(step: Step, headline: str) -> tuple[str, str] | None:
    """A call with one text argument reads better as that text, if its headline is not enough."""
    (name, text), *more = step.arguments.items()
    if more or not isinstance(text, str):
        return None
    return (text, "ipython3") if name == "source" else ("" if text in headline else text, "text")


def _failure(tool: Tool, error: Exception) -> Result:
    kind = type(error).__name__
    text = str(error) if isinstance(error, AgentError) else f"{kind}: {error}"
    fingerprint = f"{kind} in {tool.name}: {one_line(text, 60)}"
    shared = text if isinstance(error, BadArgument) else None
    return Result(text, outcome=Outcome.ERROR, schema_text=shared, fingerprint=fingerprint)
