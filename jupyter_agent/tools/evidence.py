"""Checking the numbers that the model states against all that was printed, and asking once."""

import re
from collections.abc import Callable, Container, Iterator

from jupyter_agent.context import ToolContext
from jupyter_agent.core.claims import Claim, Place, unsupported
from jupyter_agent.core.events import Notice, Said, Withdrawn
from jupyter_agent.core.hooks import Hook
from jupyter_agent.core.prompts import prompt
from jupyter_agent.core.text import one_line
from jupyter_agent.core.tools import Kind
from jupyter_agent.core.turn import Outcome, Result, Status, Step, Turn
from jupyter_agent.tools.cells.sheet import Sheet, told_output

# A result that lists such numbers does so last and after these words, so as not to support them.
UNPRINTED = "No code printed these numbers:"
REPORT = "create_document"
CELL = "cell-"  # before its id, in an anchor
QUOTED = "quoted:"  # the same among a turn's sources, for the lineages of that cell's statements
RAN = (Outcome.OK, Outcome.ERROR, Outcome.STOPPED)
Text = tuple[Place | None, str]


def prose_in(step: Step) -> str:
    """What it wrote for a reader. Like an answer, that states numbers and supports none."""
    if step.tool == "insert_cell" and step.arguments.get("kind") == "markdown":
        return str(step.arguments.get("source", ""))
    return str(step.arguments.get("content", "")) if step.tool == REPORT else ""


def _markdown_file_in(step: Step) -> str:
    is_markdown = step.tool == "create_file" and str(step.arguments.get("path")).endswith(".md")
    return str(step.arguments.get("content", "")) if is_markdown else ""


def _supported_answer(turn: Turn) -> str:
    answer = turn.answer
    for number in turn.unfound:
        answer = answer.replace(number, "")
    return answer


class Evidence(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._checked: tuple[tuple[str, int], list[Claim]] | None = None
        self._draft: tuple[str, int] | None = None  # sent back; and the turn's steps by then
        self._reports: set[str] = set()  # the paths of those that were sent back
        self._is_replay = True  # until a model is asked
        self._replayed: dict[str, list[Text]] = {}  # what each turn's last replay printed
        self.quoted_cells: set[str] = set()  # the ids of those whose output this turn uses
        self.stale_turns: Callable[[], Container[str]] = tuple

    def before_turn(self, turn: Turn) -> None:
        self._checked, self._draft, self._is_replay = None, None, True
        self._reports, self.quoted_cells = set(), set()

    def before_round(self, turn: Turn) -> None:
        self._is_replay = False

    def claims(self, text: str) -> list[Claim]:
        """The view, the record and the check all ask about an answer, which is searched once."""
        key = text, len(self._ctx.turn.steps)
        if not self._checked or self._checked[0] != key:
            self._checked = key, self._search(text) if re.search(r"\d", text) else []
        return self._checked[1]

    def _to_question(self, text: str) -> str:
        """Under share=schema none, since each verdict would tell the model about a value."""
        ctx = self._ctx
        if ctx.options.share == "schema" or ctx.agent.model.capabilities.loop in ("single", "chat"):
            return ""
        measures = [claim for claim in self.claims(text) if not claim.is_count]
        return one_line(", ".join(unsupported(text, measures)), 400)

    def unsupported(self, text: str) -> list[str]:
        return unsupported(text, self.claims(text))

    def before_step(self, turn: Turn, step: Step) -> Result | None:
        if step.tool != REPORT or (path := step.arguments["path"]) in self._reports:
            return None
        if not (numbers := self._to_question(step.arguments.get("content", ""))):
            return None
        self._reports.add(path)
        text = f"The report was not written. {UNPRINTED} {numbers}. {prompt('unsupported_report')}"
        return Result(text, f"Not written yet: no code printed {numbers}.", Outcome.SKIPPED)

    def before_end(self, turn: Turn) -> str | None:
        sent_back = self._draft or (turn.rounds > 1 and not turn.steps)  # by another hook
        if sent_back or self._ctx.options.mode == "plan":
            return None
        if not (numbers := self._to_question(turn.answer)):
            return None
        self._draft = turn.answer, len(turn.steps)
        self._ctx.emit(Withdrawn(f"No code had printed {numbers}, so the model was asked again."))
        return f"{UNPRINTED} {numbers}. {prompt('unsupported')}"

    def after_turn(self, turn: Turn) -> None:
        if self._is_replay:
            if turn.steps:
                texts = self._texts_of(turn, "Step {} of a replayed turn")
                self._replayed[turn.id] = list(texts)
            return
        if self._draft and not turn.answer.strip() and self._draft[1] == len(turn.steps):
            # Asking again came to nothing, which must not cost the user the answer.
            turn.answer = self._ctx.secrets.redact(self._draft[0])
            self._ctx.emit(Said(turn.answer, final=True))
            if turn.status is not Status.STOPPED:
                turn.status, turn.reason = Status.DONE, ""
        first_half = [number for number in turn.unfound if number not in turn.answer]  # /continue
        turn.unfound = first_half + self.unsupported(turn.answer)
        quoted = dict(self._quoted(turn.answer))
        outdated = self.stale_turns() if quoted else ()
        if stale := [n for n, source in quoted.items() if source.stale or source.id in outdated]:
            numbers = one_line(", ".join(stale), 400)
            text = f"Taken from a stale turn, and perhaps no longer true: {numbers}."
            self._ctx.emit(Notice(text, warning=True))
        if turn.share == "schema":
            return  # the model hears what is stale, which would confirm a number that it guessed
        done = (step for step in turn.steps if step.outcome is Outcome.OK)
        written = (prose_in(step) or _markdown_file_in(step) for step in done)
        for text in (turn.answer, *filter(None, written)):
            quoted.update(self._quoted(text))
            anchors = (claim.place.anchor for claim in self.claims(text) if claim.place)
            self.quoted_cells |= {a.removeprefix(CELL) for a in anchors if a.startswith(CELL)}
        turn.quotes = [*dict.fromkeys([*turn.quotes, *(each.id for each in quoted.values())])]

    def _quoted(self, text: str) -> Iterator[tuple[str, Turn]]:
        """Each number that an earlier turn printed, with that turn."""
        earlier = self._ctx.agent.conversation.earlier
        owners = {step.id: turn for turn in earlier for step in turn.steps}
        owners |= {turn.id: turn for turn in earlier}
        for claim in self.claims(text):
            if claim.place and claim.place.anchor in owners:
                yield text[claim.start : claim.end], owners[claim.place.anchor]

    def _search(self, text: str) -> list[Claim]:
        from jupyter_agent.core.evidence import find_evidence

        turn = self._ctx.turn
        near = list(self._texts_of(turn, "Step {}"))
        if not self._is_replay:
            short = self._ctx.options.mode != "plan"
            said = "\n".join(map(_supported_answer, self._ctx.agent.conversation.earlier))
            return find_evidence(text, near, self._elsewhere, short, said)
        # A replay lacks much that the model saw, so its marks are those of the record.
        found = find_evidence(text, near)
        return [c for c in found if c.place or text[c.start : c.end] in turn.unfound]

    def _elsewhere(self) -> Iterator[Text]:
        conversation = self._ctx.agent.conversation
        for turn in reversed(conversation.earlier):
            if not turn.stale:
                yield from self._texts_of(turn, "Step {} of an earlier turn")
        for turn in reversed(conversation.earlier):  # the record keeps only its first outputs
            yield from self._replayed.get(turn.id, ())
        sheet = Sheet(self._ctx.notebook.cells())
        for cell in reversed(sheet.cells):
            if output := told_output(cell):
                yield Place(sheet.name(cell).capitalize(), CELL + cell.id), output
        for turn in reversed(conversation.earlier):
            if turn.stale:  # last, since its steps may print something else by now
                yield from self._texts_of(turn, "Step {} of a stale turn once")
            if any(name.startswith(QUOTED) for name in turn.sources):
                # That cell may print something else by now, which leaves only the answer.
                yield Place("An earlier answer", turn.id), _supported_answer(turn)
        yield from ((None, block) for block in reversed(conversation.context))
        # After all outputs, since the text that it put in a file or a cell may quote one.
        for turn in (self._ctx.turn, *conversation.earlier):
            for step in turn.steps:
                if self._kind(step) is Kind.EDIT and not prose_in(step):
                    yield None, "\n".join(map(str, step.arguments.values()))

    def _texts_of(self, turn: Turn, label: str) -> Iterator[Text]:
        """The latest step first: an answer most likely quotes what it saw last."""
        steps = [(n, step) for n, step in enumerate(turn.steps, 1) if step.outcome in RAN][::-1]
        for number, step in steps:
            # A sub-agent's report, or an edit's echo, is a model's own word.
            if self._kind(step) not in (Kind.DELEGATE, Kind.EDIT):
                place = None if step.tool == "question" else Place(label.format(number), step.id)
                yield place, step.result.partition(UNPRINTED)[0]
        code = (
            str(value)
            for step in turn.steps
            if self._kind(step) not in (Kind.DELEGATE, Kind.EDIT) and step.tool != REPORT
            for value in step.arguments.values()
        )
        refusals = (step.result for step in turn.steps if step.outcome is Outcome.DENIED)
        yield None, "\n".join([turn.prompt, *code, *refusals])

    def _kind(self, step: Step) -> Kind:
        return self._ctx.agent.toolbox.kind_of(step.tool)
