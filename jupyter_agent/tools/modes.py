"""The three modes: telling the model, switching, and getting a plan approved."""

import re
from pathlib import Path

from jupyter_agent.context import ToolContext
from jupyter_agent.core.effects import Ask, Assessment, Effect
from jupyter_agent.core.events import Notice
from jupyter_agent.core.hooks import Hook, Occasion
from jupyter_agent.core.loading import lazy_regex
from jupyter_agent.core.options import Mode, Options
from jupyter_agent.core.person import Card, Choice
from jupyter_agent.core.prompts import prompt
from jupyter_agent.core.tools import tool
from jupyter_agent.core.turn import Approver, Outcome, Result, Step, Turn
from jupyter_agent.files import paths

PLANS = ".agent/plan"
APPROVE = Choice(
    "approve", "Approve and run", ("approve", "approve once", "approve always", "yes", "y")
)
REVISE = Choice("revise", "Revise", ("revise",))
REJECT = Choice("reject", "Reject", ("reject", "deny", "no", "n"))
PLAN_HEADING = lazy_regex(r"^\W{0,8}(?:\w+ )?(?:plan|proposal|goal|steps?)\b", re.I | re.M)
LIST_ITEM = lazy_regex(r"^\W{0,8}(?:\d+[.)]|[-*]) ", re.M)
QUESTION = lazy_regex(r"\?\s*\Z|\A(?:what|which|who|when|where|why|how|list|show|tell)\b", re.I)


def is_plan(answer: str, asked: str) -> bool:
    """The model is told to head a plan. Where it forgot, a list in reply to a task is one."""
    return bool(
        PLAN_HEADING.search(answer) or (LIST_ITEM.search(answer) and not QUESTION.search(asked))
    )


def explanation(options: Options) -> str:
    own: str = getattr(options, f"{options.mode}_prompt")
    return own or prompt(options.mode)


class ModeNote:
    name = "mode"

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self.explained = ""

    def describe(self, occasion: Occasion) -> str:
        options = self._ctx.options
        full = explanation(options)
        if options.mode == "normal" and self._ctx.agent.model.capabilities.loop != "native":
            full = options.normal_prompt or "Normal mode. Discuss and Plan are read-only."
        known = full == self.explained and not occasion.fresh
        if not occasion.preview:
            self.explained = full
        if not known:
            return full
        return "Normal" if options.mode == "normal" else f"{options.mode.title()}: read-only."


class Plans(Hook):
    """In Plan mode a proposal is saved, and put to the user. A plain answer is left as it is."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx

    def before_turn(self, turn: Turn) -> None:
        self._steps_seen = len(turn.steps)

    def drafted(self) -> Path | None:
        """The plan file that the model itself wrote since the last card."""
        folder = paths.resolve(self._ctx, PLANS)
        for step in reversed(self._ctx.turn.steps[self._steps_seen :]):
            name = step.arguments.get("path") or step.arguments.get("file")
            if step.outcome is Outcome.OK and Effect.FILES in step.effects and name:
                path = paths.resolve(self._ctx, str(name))
                if path.is_relative_to(folder) and path.is_file():
                    return path
        return None

    def before_end(self, turn: Turn) -> str | None:
        ctx = self._ctx
        if ctx.options.mode != "plan" or not (path := self.drafted() or self._save(turn)):
            return None
        self._steps_seen, where = len(turn.steps), paths.shown(ctx, path)
        card = Card(
            "Run this plan?",
            (APPROVE, REVISE, REJECT),
            path.read_text("utf-8", errors="replace"),
            "markdown",
            (f"Saved as {where}.",),
            text_hint="What to change, if you revise",
            text_choice=REVISE.key,
        )
        answer = ctx.person.ask(card)
        if answer is None or answer.choice == REJECT.key:
            why = "rejected" if answer else "not run, since an unattended run cannot approve it"
            ctx.emit(Notice(f"The plan was {why}. It is in {where}."))
            return None
        if answer.choice == REVISE.key:
            wish = answer.text or "They did not say how, so ask them with the question tool."
            return f"The user wants the plan revised. {wish}"
        ctx.agent.switch_mode("normal")
        # As a step it is signed, so that a replay can follow it and a notebook cannot forge it.
        switch = Step(switch_mode.name, {"mode": "normal"}, result="The plan was approved.")
        switch.outcome, switch.approved_by = Outcome.OK, Approver.USER
        turn.steps.append(switch)
        remark = f" They add: {answer.text}" if answer.text else ""
        return f"The user approved the plan. The mode is now Normal: carry it out.{remark}"

    def _save(self, turn: Turn) -> Path | None:
        from jupyter_agent.files.writing import write_file

        slug = "-".join(re.findall(r"\w+", turn.prompt.lower()))[:40] or "plan"
        name = f"{PLANS}/{slug}-{turn.id[:4]}.md"
        if not is_plan(turn.answer, turn.prompt):
            return None
        if not paths.assess_write(self._ctx, name).drafts_plan:
            return None
        path = paths.resolve(self._ctx, name)
        write_file(self._ctx, path, self._ctx.secrets.redact(f"{turn.answer}\n").encode())
        return path


def changes_mode(ctx: ToolContext, mode: Mode) -> Assessment:
    if mode == ctx.options.mode:
        return Assessment()
    plan = ctx.state(Plans).drafted() if ctx.options.mode == "plan" else None
    return Assessment(
        frozenset({Effect.MODE}),
        Ask.ALWAYS,
        title=f"Switch from {ctx.options.mode.title()} to {mode.title()} mode?",
        body=plan.read_text("utf-8", errors="replace") if plan else prompt(mode).split(". ")[0],
        language="markdown",
    )


@tool(
    mutates=False,
    headline="Switching to {mode} mode",
    effects=changes_mode,
    core=True,
    usable=lambda ctx: ctx.person.present,
    keeps_schema=True,
)
def switch_mode(ctx: ToolContext, mode: Mode) -> Result:
    """Ask the user to change the mode."""
    text = f"Already in {mode.title()} mode."
    if mode != ctx.options.mode:
        ctx.agent.switch_mode(mode)
        text = f"Now in {mode.title()} mode.\n{explanation(ctx.options)}"
    return Result(text, schema_text=text)


TOOLS = (switch_mode,)
HOOKS = (Plans,)
SOURCES = (ModeNote,)
