/** The line beneath a cell that says why its output is out of date. */
import type { ICellModel } from '@jupyterlab/cells';
import { button, element } from './dom';
import { bundles, isCode } from './notebook/cells';
import type { Conversation } from './notebook/conversation';

export const RERUN = 'Run out-of-date cells';

/** The kernel puts backticks round the names of variables and files. */
export function whyOutdated(reason: string): HTMLElement {
  const parts = reason.split('`').map((text, n) => (n % 2 ? element('code', {}, text) : text));
  return element('span', {}, element('strong', {}, 'Out of date. '), ...parts);
}

/** A replay prints why its answer is stale, but the page may hold outputs saved before that. */
function outputSays(cell: ICellModel, reason: string): boolean {
  const notice = `This answer is stale: ${reason}`;
  return (
    isCode(cell) &&
    bundles(cell.outputs).some(data =>
      [data['text/plain'] as string | string[]].flat().join('').includes(notice)
    )
  );
}

export function drawStaleMarks({ panel, marks, memory }: Conversation): void {
  let drawn: HTMLElement[] = [];
  const draw = () => {
    drawn.forEach(mark => mark.remove());
    drawn = [];
    const { cells, turns, rerun } = marks.outdated;
    const numbers = panel.content.widgets.flatMap(({ model }, index) =>
      rerun.includes(model.id) ? [index + 1] : []
    );
    for (const cell of panel.content.widgets) {
      // A second reason is worth a line only where it brings the button.
      const mends = rerun.includes(cell.model.id);
      const turn = memory
        .turnsOf(cell.model.id)
        .find(({ id }) => id in turns && !outputSays(cell.model, mends ? turns[id]! : ''));
      const reason = cells[cell.model.id] ?? (turn && turns[turn.id]);
      if (reason) {
        const title = `Runs cell${numbers.length > 1 ? 's' : ''} ${numbers.join(', ')}`;
        const action = mends && button(RERUN, { title }, () => marks.rerun());
        const mark = element('div', { class: 'ja-stale' }, whyOutdated(reason), action);
        drawn.push(mark);
        void cell.ready.then(() => drawn.includes(mark) && cell.node.append(mark));
      }
    }
  };
  marks.changed.connect(draw);
  // Moving a cell, or reloading the notebook from disk, makes new widgets, which have no marks.
  panel.context.model.cells.changed.connect(draw);
}
