/** A cell that the agent ran has no prompt number, so it gets a tick where the number would be. */
import { isCode } from './notebook/cells';
import type { Conversation } from './notebook/conversation';
import type { Step } from './notebook/record';

const RAN = 'ja-ran';

/** The cell's id, or the start of it. */
function cellRunBy({ tool, outcome, cell, arguments: { id } }: Step): unknown {
  return outcome === 'ok' && (tool === 'run_cell' ? id : cell);
}

export function markCellsRun({ panel, memory }: Conversation): void {
  let timer = 0;
  const draw = () => {
    const ids = new Set(memory.turns.flatMap(({ steps }) => steps.map(cellRunBy)));
    for (const cell of panel.isDisposed ? [] : panel.content.widgets) {
      const { model } = cell;
      const { id } = model;
      const ran = ids.has(id) || ids.has(id.slice(0, 8));
      if (ran && isCode(model)) {
        model.stateChanged.connect(soon); // The user's own run gives it a number.
      }
      cell.toggleClass(
        RAN,
        ran && isCode(model) && model.executionCount === null && model.executionState !== 'running'
      );
    }
  };
  const soon = () => {
    cancelAnimationFrame(timer);
    timer = requestAnimationFrame(draw);
  };
  memory.changed.connect(soon);
  panel.context.model.cells.changed.connect(soon);
  panel.node.addEventListener('mouseover', ({ target }) => {
    if (target instanceof HTMLElement && target.matches('.jp-InputPrompt')) {
      target.title = target.closest(`.${RAN}`) ? 'The agent ran this cell' : '';
    }
  });
  soon();
}
