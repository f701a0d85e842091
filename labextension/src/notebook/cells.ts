/** Finding, reading and adding cells, through the shared model so that Undo works. */
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { CellType, IError, IOutput } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { WIDGET_VIEW } from './protocol';

const OUTPUT_LIMIT = 4000;
const COLOUR_CODES = /\u001b\[[\d;]*[A-Za-z]/g;

export function isCode(cell: ICellModel): cell is ICodeCellModel {
  return cell.type === 'code';
}

export function indexOfCell(panel: NotebookPanel, id?: string | null): number {
  return [...panel.context.model.cells].findIndex(cell => cell.id === id);
}

export function findCell(panel: NotebookPanel, id?: string | null): ICellModel | undefined {
  return [...panel.context.model.cells].find(cell => cell.id === id);
}

/** For a prompt: the number is for the user, and the id for the model. */
export function nameOfCell(panel: NotebookPanel, { id }: ICellModel): string {
  return `cell ${indexOfCell(panel, id) + 1} (${id.slice(0, 8)})`;
}

export function indexOfCard(outputs: ICodeCellModel['outputs'], card: string): number {
  return bundles(outputs).findIndex(
    data => (data[WIDGET_VIEW] as { model_id?: string } | undefined)?.model_id === card
  );
}

export function bundles(outputs: ICodeCellModel['outputs']) {
  return Array.from({ length: outputs.length }, (_, index) => outputs.get(index).data);
}

export function outputText(cell: ICodeCellModel): string {
  const parts: string[] = [];
  for (const data of bundles(cell.outputs)) {
    const error = data['application/vnd.jupyter.error'] as IError | undefined;
    const text =
      (error && [error.traceback].flat().join('\n')) ||
      (data['application/vnd.jupyter.stdout'] ??
        data['application/vnd.jupyter.stderr'] ??
        data['text/plain'] ??
        `[${Object.keys(data).join(', ')}]`);
    parts.push([text as string | string[]].flat().join('').trimEnd());
  }
  const text = parts.join('\n').replace(COLOUR_CODES, '');
  if (text.length <= OUTPUT_LIMIT) {
    return text;
  }
  const half = OUTPUT_LIMIT / 2;
  const gap = `\n[… ${text.length - OUTPUT_LIMIT} characters left out …]\n`;
  // A cut can leave half a surrogate pair, which is not valid text for the kernel.
  return (text.slice(0, half) + gap + text.slice(-half)).replace(/\p{Surrogate}/gu, '');
}

/** Outputs that the user's own kernel has just made are trusted, as if the cell had been run. */
export function showOutputs(cell: ICellModel, outputs: IOutput[], trusted = true): void {
  if (isCode(cell)) {
    cell.outputs.clear();
    cell.trusted = trusted;
    outputs.forEach(output => cell.outputs.add(output));
  }
}

/** Otherwise one Undo would also take back whatever happened in the half second before. */
export function beginUndoStep({ context }: NotebookPanel): void {
  const shared = context.model.sharedModel as { undoManager?: { stopCapturing(): void } };
  shared.undoManager?.stopCapturing();
}

export interface NewCell {
  id?: string;
  cell_type: CellType;
  source: string | string[];
  metadata?: { tags?: string[] };
}

export function insertCell(panel: NotebookPanel, index: number, cell: NewCell): ICellModel {
  const { sharedModel, cells } = panel.context.model;
  const active = panel.content.activeCell;
  sharedModel.insertCell(index, {
    ...cell,
    metadata: cell.cell_type === 'code' ? { trusted: true } : (cell.metadata ?? {})
  });
  // The user may be typing, and the notebook would move them to the new cell.
  if (active) {
    panel.content.activeCellIndex = panel.content.widgets.indexOf(active);
  }
  return cells.get(index);
}

/** The end of the notebook, less the empty cell that usually waits there. */
export function endIndex(panel: NotebookPanel): number {
  const { cells } = panel.context.model;
  const endsEmpty =
    cells.length > 0 &&
    !cells
      .get(cells.length - 1)
      .sharedModel.getSource()
      .trim();
  return cells.length - Number(endsEmpty);
}

/** The type of the cell's error, unless the agent itself or the user's Stop raised it. */
export function errorIn(cell: ICellModel): string | undefined {
  const last =
    isCode(cell) && cell.outputs.length ? cell.outputs.get(cell.outputs.length - 1) : null;
  const name = last?.type === 'error' ? String((last.toJSON() as IError).ename) : '';
  const fixable = /^\w{1,60}$/.test(name) && name !== 'KeyboardInterrupt';
  return fixable && !/^\s*(%%?agent|\/continue)\b/m.test(cell.sharedModel.getSource())
    ? name
    : undefined;
}
