/** The line beneath a cell that says why its output is out of date. */
import { button, element } from './dom';
import type { Conversation } from './notebook/conversation';

export const RERUN = 'Run out-of-date cells';

/** The kernel puts backticks round the names of variables and files. */
export function whyOutdated(reason: string): HTMLElement {
  const parts = reason.split('`').map((text, n) => (n % 2 ? element('code', {}, text) : text));
  return element('span', {}, element('strong', {}, 'Out of date. '), ...parts);
}

export function drawStaleMarks({ panel, marks, memory }: Conversation): void {
  let drawn: HTMLElement[] = [];
  marks.changed.connect(() => {
    drawn.forEach(mark => mark.remove());
    drawn = [];
    const { cells, turns, rerun } = marks.outdated;
    const numbers = panel.content.widgets.flatMap(({ model }, index) =>
      rerun.includes(model.id) ? [index + 1] : []
    );
    for (const cell of panel.content.widgets) {
      // What the last replay found is in the cell's output already. Only a newer cause is marked.
      const turn = memory
        .turnsOf(cell.model.id)
        .find(({ id, stale }) => id in turns && turns[id] !== stale);
      const reason = cells[cell.model.id] ?? (turn && turns[turn.id]);
      if (reason) {
        const title = `Runs cell${numbers.length > 1 ? 's' : ''} ${numbers.join(', ')}`;
        const action =
          rerun.includes(cell.model.id) && button(RERUN, { title }, () => marks.rerun());
        const mark = element('div', { class: 'ja-stale' }, whyOutdated(reason), action);
        drawn.push(mark);
        void cell.ready.then(() => drawn.includes(mark) && cell.node.append(mark));
      }
    }
  });
}
