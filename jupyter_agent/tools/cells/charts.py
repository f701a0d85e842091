"""The charts of the notebook and of the conversation: what the model is shown, and can name."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from jupyter_agent.context import ToolContext
from jupyter_agent.core.charts import MOST_IMAGES, Chart, charts_in
from jupyter_agent.core.errors import ToolError
from jupyter_agent.core.hooks import Hook, Occasion
from jupyter_agent.core.messages import Image
from jupyter_agent.core.notebook import Cell
from jupyter_agent.core.text import counted, head_and_tail, one_line
from jupyter_agent.core.turn import Result, Step, Turn
from jupyter_agent.kernel import drawn
from jupyter_agent.tools.cells.sheet import PROMPT, Sheet, is_prompt

MOST_KEPT = 40  # of the agent's own; older ones are still found in the notebook
MOST_AT_HAND = 3
BUDGET_A_CHART = 1500  # characters of the context's budget, so that a small window gets fewer
Placed = tuple[str, Chart]  # with the name of its cell


class Charts(Hook):
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._made: deque[tuple[str, Chart]] = deque(maxlen=MOST_KEPT)  # with the turn's id
        self._shown: set[str] = set()

    def on_clear(self) -> None:
        self._made.clear()

    def after_step(self, turn: Turn, step: Step, result: Result) -> None:
        if step.tool == "read_cells":
            return
        pictures = [Chart({image.media_type: image.data}) for image in result.images]
        self._made.extend((turn.id, chart) for chart in charts_in(result.outputs) or pictures)

    def of_this_turn(self) -> list[Chart]:
        return [chart for turn, chart in self._made if turn == self._ctx.turn.id]

    def of_cell(self, cell: Cell) -> list[Chart]:
        if not self._ctx.notebook.live:
            return [*map(Chart, self._drawn.by(cell.id, cell.source) or cell.saved_charts)]
        with suppress(ToolError):
            return charts_in(self._ctx.notebook.charts(cell.id) if cell.charts else ())
        return []

    def at_hand(self, sheet: Sheet, near: Sequence[str], occasion: Occasion) -> str:
        """Those near the prompt that the model has not seen. Their pictures join `occasion`."""
        seen = set() if occasion.fresh else set(self._shown)
        most = min(MOST_AT_HAND, max(occasion.budget // BUDGET_A_CHART, 1))
        news: list[Placed] = []
        for place, chart in self._near(sheet, near):
            if len(news) < most and chart.name not in seen:
                news.append((place, chart))
            seen.add(chart.name)
        if not occasion.preview:
            self._shown = seen
        text, images = self.tell(news)
        occasion.images.extend(images)
        return head_and_tail(text, occasion.budget // 3)

    def tell(self, charts: Sequence[Placed]) -> tuple[str, list[Image]]:
        sees = bool(charts) and self._ctx.agent.model.capabilities.vision
        lines, images = [], list[Image]()
        for place, chart in charts:
            if sees and chart.for_model and len(images) < MOST_IMAGES:
                images.append(chart.for_model)
                told = f"Its picture is attached (chart picture {len(images)}). {chart.structure}"
            else:
                told = chart.structure or "Only the user sees it: its code says what it draws."
            lines.append(f"The output of {place} has {chart.name}. {told}".rstrip())
        return "\n".join(lines), images

    def find(self, name: str) -> Chart:
        """`figure:N`, `cell:ID` or `cell:ID:N`, or the name that the model was told."""
        kind, _, rest = name.partition(":")
        if kind == "chart":
            return self._named(name)
        if kind == "cell":
            cell, _, rest = rest.partition(":")
            charts = self.of_cell(Sheet(self._ctx.notebook.cells()).find(cell))
            have = f"that cell shows {counted(len(charts), 'chart')}"
        else:
            # Where just one earlier turn has drawn, the number can only mean that turn's.
            only_one = len({turn for turn, _ in self._made}) == 1
            charts = [chart for _, chart in self._made] if only_one else self.of_this_turn()
            have = f"this turn has drawn {counted(len(self.of_this_turn()), 'figure')}"
        if (number := rest or "1") in map(str, range(1, len(charts) + 1)):
            return self._with_picture(charts[int(number) - 1])
        raise ToolError(f"Cannot place {one_line(name, 80)}: {have}. For others use chart:NAME.")

    def _named(self, name: str) -> Chart:
        own = next((chart for _, chart in self._made if chart.name == name), None)
        if chart := self._with_picture(own) if own else self._in_notebook(name):
            return chart
        raise ToolError(f"There is no {one_line(name, 80)} now. read_cells names a cell's charts.")

    def _with_picture(self, chart: Chart) -> Chart:
        """The page adds a picture to an interactive chart that it has drawn."""
        return chart if chart.picture else self._in_notebook(chart.name) or chart

    def _in_notebook(self, name: str) -> Chart | None:
        cells = reversed(self._ctx.notebook.cells())
        charts = (chart for cell in cells for chart in self.of_cell(cell))
        unsaved = map(Chart, self._drawn.all())
        return next((c for source in (charts, unsaved) for c in source if c.name == name), None)

    def _near(self, sheet: Sheet, near: Sequence[str]) -> Iterator[Placed]:
        """A prompt's own charts are left out: the conversation decides which turns are told."""
        if not self._ctx.notebook.live:  # the saved file may be older than the last cells run
            for run, data in reversed(self._drawn.recent()):
                if not PROMPT.search(run.source):
                    yield "a cell that the user has just run", Chart(data)
        for cell in map(sheet.find, near):
            charts = () if is_prompt(cell) else self.of_cell(cell)
            yield from ((sheet.name(cell), chart) for chart in charts)

    @property
    def _drawn(self) -> drawn.Drawn:
        shell = self._ctx.kernel.shell
        return shell.meta.get(drawn.KEY) or drawn.Drawn(shell)
