import type { ICellModel } from '@jupyterlab/cells';
import type { CellType, ICell, IOutput } from '@jupyterlab/nbformat';
import type { NotebookPanel } from '@jupyterlab/notebook';
import {
  beginUndoStep,
  endIndex,
  findCell,
  indexOfCell,
  insertCell,
  isCode,
  outputText,
  showOutputs
} from './cells';
import { chartsIn, countCharts } from './charts';

/** Marks a Markdown cell that holds an answer, which `share=schema` withholds. */
const ANSWER_TAG = 'agent-answer';

export type CellRequest =
  | { action: 'cells' }
  | { action: 'charted' }
  | { action: 'charts'; cell: string }
  | {
      action: 'insert';
      cell: string;
      source: string;
      kind: CellType;
      after: string | null;
      outputs: IOutput[];
    }
  | { action: 'edit'; cell: string; source: string; expected: string }
  | { action: 'delete'; cell: string; expected: string }
  | { action: 'outputs'; cell: string; outputs: IOutput[] }
  | { action: 'remark'; cell: string; output: IOutput }
  | { action: 'restore'; cell: string; part: 'cell' | 'outputs' };

/** Does to a notebook what the kernel asks. The messages of its errors are for the model. */
export class Editor {
  /** What `/undo` may want back, newest last. Outputs can be too large to send to the kernel. */
  private readonly removed: { cell: string; part: string; restore: () => void }[] = [];

  constructor(private readonly panel: NotebookPanel) {}

  serve(request: CellRequest): unknown {
    const { content } = this.panel;
    if (request.action === 'cells') {
      return content.widgets.map(widget => ({
        id: widget.model.id,
        kind: widget.model.type,
        source: widget.model.sharedModel.getSource(),
        output: isCode(widget.model) ? outputText(widget.model) : '',
        selected: content.isSelectedOrActive(widget),
        is_answer: [widget.model.getMetadata('tags') as unknown].flat().includes(ANSWER_TAG),
        charts: countCharts(widget.model)
      }));
    }
    if (request.action === 'charted') {
      const cells = content.widgets.map(({ model }) => model);
      return cells.filter(countCharts).map(({ id }) => id);
    }
    if (request.action === 'charts') {
      return chartsIn(content.widgets[indexOfCell(this.panel, this.find(request.cell).id)]!);
    }
    beginUndoStep(this.panel);
    switch (request.action) {
      case 'insert':
        if (!findCell(this.panel, request.cell)) {
          const { cell: id, kind: cell_type, source, after, outputs } = request;
          showOutputs(
            insertCell(this.panel, this.below(after), { id, cell_type, source }),
            outputs
          );
        }
        return null;
      case 'edit':
        return this.edit(request.cell, request.source, request.expected);
      case 'delete':
        return this.delete(this.unchanged(request.cell, request.expected));
      case 'outputs':
        return this.setOutputs(this.find(request.cell), request.outputs);
      case 'remark':
        return this.remark(this.find(request.cell), request.output);
      case 'restore':
        return this.restore(request.cell, request.part);
    }
  }

  private get shared() {
    return this.panel.context.model.sharedModel;
  }

  private find(id: string): ICellModel {
    const cell = findCell(this.panel, id);
    if (!cell) {
      throw new Error('That cell is no longer in the notebook.');
    }
    return cell;
  }

  private unchanged(id: string, expected: string): ICellModel {
    const cell = this.find(id);
    if (cell.sharedModel.getSource() !== expected) {
      throw new Error('The user has changed that cell since you read it. Read it again.');
    }
    if (cell.getMetadata('editable') === false) {
      throw new Error('That cell is locked.');
    }
    return cell;
  }

  private below(after: string | null): number {
    if (after === null) {
      return endIndex(this.panel);
    }
    return after ? indexOfCell(this.panel, this.find(after).id) + 1 : 0;
  }

  private edit(id: string, source: string, expected: string): void {
    if (this.find(id).sharedModel.getSource() !== source) {
      this.unchanged(id, expected).sharedModel.setSource(source);
    }
  }

  private delete(cell: ICellModel): void {
    if (cell.getMetadata('deletable') === false) {
      throw new Error('That cell is protected from deletion.');
    }
    const index = indexOfCell(this.panel, cell.id);
    const above = this.panel.content.widgets[index - 1]?.model.id ?? null;
    const json = cell.sharedModel.toJSON() as ICell;
    const restore = () => {
      const place = findCell(this.panel, above) ? this.below(above) : index;
      this.shared.insertCell(Math.min(place, this.shared.cells.length), json);
    };
    this.removed.push({ cell: cell.id, part: 'cell', restore });
    this.shared.deleteCell(index);
  }

  private setOutputs(cell: ICellModel, outputs: IOutput[]): void {
    const { id, trusted } = cell;
    const before = isCode(cell) ? cell.outputs.toJSON() : [];
    const restore = () => showOutputs(this.find(id), before, trusted);
    this.removed.push({ cell: id, part: 'outputs', restore });
    if (isCode(cell)) {
      cell.clearExecution(); // Its prompt number and edited mark belong to an earlier run.
    }
    showOutputs(cell, outputs);
  }

  /** Puts an output above those that the cell has, which keep their trust or lack of it. */
  private remark(cell: ICellModel, output: IOutput): void {
    if (isCode(cell) && cell.outputs.length) {
      showOutputs(cell, [output, ...cell.outputs.toJSON()], cell.trusted);
    }
  }

  private restore(cell: string, part: string): void {
    const last = this.removed.filter(one => one.cell === cell && one.part === part).at(-1);
    if (!last) {
      throw new Error('It was lost when the page was reloaded.');
    }
    this.removed.splice(this.removed.indexOf(last), 1);
    last.restore();
  }
}
