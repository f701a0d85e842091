/** The buttons in a turn's output: Undo, Ask again, Replace with code and Insert as cell. */
import { Notification } from '@jupyterlab/apputils';
import type { CellType } from '@jupyterlab/nbformat';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { endIndex, findCell, indexOfCell, insertCell } from './notebook/cells';
import type { Conversation } from './notebook/conversation';
import type { Conversations } from './notebook/conversations';
import { isTurn } from './notebook/record';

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
    warn('This cell has not been run or trusted here. Read it, then run it with --fresh.');
  }
}

async function replaceWithCode({ link, panel }: Conversation, cell: string): Promise<void> {
  const source = () => findCell(panel, cell)?.sharedModel.getSource();
  const before = source();
  type Plain = { cells?: { cell_type: CellType; source: string }[]; problem?: string };
  const { cells, problem } = (await link.ask<Plain>('plain', { cell, source: before })) ?? {};
  if (!cells) {
    return warn(problem ?? 'Start a Python kernel that has the agent, and try again.');
  }
  if (source() !== before) {
    return warn('The cell was changed meanwhile, and is left as it is.');
  }
  const { sharedModel } = panel.context.model;
  const index = indexOfCell(panel, cell);
  sharedModel.transact(() => {
    sharedModel.insertCells(index + 1, cells);
    sharedModel.deleteCell(index);
  });
}

function insertScript(panel: NotebookPanel, action: HTMLElement, cell: string | undefined): void {
  const source = action.closest('details')?.querySelector('pre')?.textContent?.trimEnd() ?? '';
  const index = cell ? indexOfCell(panel, cell) + 1 : endIndex(panel);
  insertCell(panel, index, { cell_type: 'code', source });
  panel.content.activeCellIndex = index;
  void panel.content.scrollToItem(index);
}

export function handleActions(conversations: Conversations, ask: (text: string) => void): void {
  document.addEventListener('click', ({ target }) => {
    const action =
      target instanceof Element && target.closest<HTMLButtonElement>('button.ja-action');
    if (!action) {
      return;
    }
    const { tracker } = conversations;
    const panel = tracker.find(({ node }) => node.contains(action)) ?? tracker.currentWidget;
    const conversation = conversations.of(panel);
    if (!panel || !conversation) {
      return;
    }
    const entry = conversation.memory.get(action.value);
    const turn = entry && isTurn(entry) ? entry : undefined;
    const around = panel.content.widgets.find(({ node }) => node.contains(action))?.model;
    const cell = (around ?? findCell(panel, turn?.origin ?? null))?.id;
    if (action.name === 'insert') {
      insertScript(panel, action, cell);
    } else if (action.name === 'undo' && /^[\w-]+$/.test(action.value)) {
      // A pasted cell's output still names the turn that it was copied from.
      const copy = conversation.memory
        .turnsOf(around?.id ?? '')
        .find(({ id }) => id.endsWith(action.value.slice(-12)));
      ask(`/undo ${copy?.id ?? action.value}`);
    } else if (action.name === 'again' && cell) {
      askAgain(conversation, panel, cell);
    } else if (action.name === 'replace' && cell) {
      void replaceWithCode(conversation, cell);
    }
  });
}
