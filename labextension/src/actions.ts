/** The buttons in a turn's output: Undo, Ask again, and those that make cells of it. */
import { Clipboard, Notification } from '@jupyterlab/apputils';
import type { ICell } from '@jupyterlab/nbformat';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import {
  type NewCell,
  beginUndoStep,
  endIndex,
  findCell,
  indexOfCell,
  insertCell
} from './notebook/cells';
import type { Conversation } from './notebook/conversation';
import type { Conversations } from './notebook/conversations';
import { RERUN } from './staleMarks';

// A script may have comments above its %%magic, but in a cell the magic must come first.
const ABOVE_CELL_MAGIC = /^(?:[ \t]*(?:#.*)?\n)+(?=%%)/;
const NO_KERNEL = 'Start a Python kernel that has jupyter_agent installed, and try again.';

type Ask = (text: string, title: string) => void;

function warn(message: string): void {
  Notification.warning(message, { autoClose: 8000 });
}

function askAgain({ link }: Conversation, panel: NotebookPanel, cell: string): void {
  const widget = panel.content.widgets[indexOfCell(panel, cell)];
  if (widget?.model.trusted) {
    link.freshCell = cell;
    void NotebookActions.runCells(panel.content, [widget], panel.sessionContext);
  } else {
    // Anybody can save a button in an output, and this one would run the cell above it.
    warn(
      'You have not run this cell yet. Check its code, then add --fresh after %agent and run it.'
    );
  }
}

async function replaceWithCode({ link, panel }: Conversation, cell: string): Promise<void> {
  const source = () => findCell(panel, cell)?.sharedModel.getSource();
  const before = source();
  type Plain = { cells?: ICell[]; problem?: string };
  const { cells, problem } = (await link.ask<Plain>('plain', { cell, source: before })) ?? {};
  if (!cells) {
    return warn(problem ?? NO_KERNEL);
  }
  if (source() !== before) {
    return warn(
      'The cell changed while its code was being prepared. Click Replace with code again.'
    );
  }
  const { sharedModel } = panel.context.model;
  const index = indexOfCell(panel, cell);
  // With no number they would look as if they had never run, and invite a second run.
  const { execution_count } = sharedModel.getCell(index).toJSON();
  const plain = cells.map(each =>
    each.cell_type === 'code' ? { ...each, execution_count } : each
  );
  beginUndoStep(panel);
  sharedModel.transact(() => {
    sharedModel.insertCells(index + 1, plain);
    sharedModel.deleteCell(index);
  });
}

function insertScript(panel: NotebookPanel, action: HTMLElement, cell: string | undefined): void {
  const source = action.closest('details')?.querySelector('pre')?.textContent?.trimEnd() ?? '';
  addBelow(panel, cell, { cell_type: 'code', source: source.replace(ABOVE_CELL_MAGIC, '') });
}

function codeAbove(action: HTMLElement): string {
  return action.closest('.ja-code-actions')?.previousElementSibling?.textContent?.trimEnd() ?? '';
}

async function keepAnswer({ link, memory, panel }: Conversation, turn: string): Promise<void> {
  const answer = await link.ask<NewCell>('answer', { turn });
  if (!answer) {
    return warn(memory.turn(turn) ? NO_KERNEL : 'That turn is no longer in the conversation.');
  }
  const made = memory.turn(turn)?.steps.filter(step => findCell(panel, step.cell));
  addBelow(panel, made?.at(-1)?.cell ?? undefined, answer);
}

function addBelow(panel: NotebookPanel, above: string | undefined, cell: NewCell): void {
  const index = above ? indexOfCell(panel, above) + 1 : endIndex(panel);
  beginUndoStep(panel);
  insertCell(panel, index, cell);
  panel.content.activeCellIndex = index;
  void panel.content.scrollToItem(index);
}

function undo({ memory }: Conversation, id: string, cell: string | undefined, ask: Ask): void {
  // A pasted cell's output still names the turn that it was copied from.
  const copy = memory.turnsOf(cell ?? '').find(turn => turn.id.endsWith(id.slice(-12)));
  const turn = copy ?? memory.turn(id);
  ask(`/undo ${turn?.id ?? id}`, turn ? `Undo “${turn.prompt.split('\n')[0]}”` : 'Undo');
}

function carryOn({ memory }: Conversation, id: string, ask: Ask): void {
  if (memory.turns.every(({ time }) => time <= (memory.turn(id)?.time ?? 0))) {
    ask('/continue', 'Continue');
  } else {
    warn('Only the latest turn can be continued. Ask for the rest in a new prompt.');
  }
}

export function handleActions(conversations: Conversations, ask: Ask): void {
  document.addEventListener('click', ({ target, detail }) => {
    const action =
      target instanceof Element && target.closest<HTMLButtonElement>('button.ja-action');
    if (!action || detail > 1) {
      return;
    }
    const { tracker } = conversations;
    const panel = tracker.find(({ node }) => node.contains(action)) ?? tracker.currentWidget;
    const conversation = conversations.of(panel);
    if (!panel || !conversation) {
      return;
    }
    const around = panel.content.widgets.find(({ node }) => node.contains(action))?.model.id;
    const cell = around ?? findCell(panel, conversation.memory.turn(action.value)?.origin)?.id;
    // By its label: an untrusted output loses the name, and a forged button must do what it says.
    const label = action.textContent;
    if (label === 'Insert as cell') {
      insertScript(panel, action, cell);
    } else if (label === 'Copy') {
      Clipboard.copyToSystem(codeAbove(action));
      Notification.success('Copied.', { autoClose: 1500 });
    } else if (label === 'Insert') {
      addBelow(panel, cell, { cell_type: 'code', source: codeAbove(action) });
    } else if (label === 'Undo' && /^[\w-]+$/.test(action.value)) {
      undo(conversation, action.value, around, ask);
    } else if (label === 'Run' && /^\w+$/.test(action.value)) {
      ask(`/run ${action.value}`, 'Run the code from the answer.');
    } else if (label === 'Continue') {
      carryOn(conversation, action.value, ask);
    } else if (label === RERUN) {
      conversation.marks.rerun();
    } else if (label === 'Keep as Markdown') {
      void keepAnswer(conversation, action.value);
    } else if (label === 'Ask again' && cell) {
      askAgain(conversation, panel, cell);
    } else if (label === 'Replace with code' && cell) {
      void replaceWithCode(conversation, cell);
    }
  });
}
