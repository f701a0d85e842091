import type { Cell, CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { button } from './dom';
import { errorIn, isCode } from './notebook/cells';

/** Keep a "Fix with agent" button under each error output of a notebook. */
export function addFixButtons({ content }: NotebookPanel, fix: () => void): void {
  const watched = new WeakSet<Cell>();
  const watch = (cell: CodeCell) => {
    const action = button('Fix with agent', { class: 'ja-fix' }, () => {
      content.activeCellIndex = content.widgets.indexOf(cell);
      fix();
    });
    const draw = () => (errorIn(cell.model) ? cell.node.append(action) : action.remove());
    cell.model.outputs.changed.connect(draw, cell);
    draw();
  };
  const scan = () => {
    for (const cell of content.widgets.filter(cell => !watched.has(cell) && isCode(cell.model))) {
      watched.add(cell);
      void cell.ready.then(() => cell.isDisposed || watch(cell as CodeCell));
    }
  };
  content.model?.cells.changed.connect(() => queueMicrotask(scan), content);
  scan();
}
