import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { Cell } from '@jupyterlab/cells';
import { NotebookActions } from '@jupyterlab/notebook';
import type { PanelLayout } from '@lumino/widgets';
import type { Conversation } from '../notebook/conversation';
import type { Conversations } from '../notebook/conversations';
import { CellPanel } from './cellPanel';

function panelIn(cell: Cell): CellPanel | undefined {
  return (cell.layout as PanelLayout | null)?.widgets.find(part => part instanceof CellPanel);
}

/** Editing in place: opens a cell's panel for a prompt, and for each change proposed to it. */
export class Editing {
  private readonly open = new Map<CellPanel, Conversation>();

  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly conversations: Conversations
  ) {
    conversations.added.connect((_, conversation) =>
      conversation.changed.connect(() => this.draw(conversation))
    );
    NotebookActions.executionScheduled.connect((_, { cell }) => panelIn(cell)?.leave(true));
  }

  async prompt(): Promise<void> {
    const { current, tracker } = this.conversations;
    const cell = tracker.activeCell;
    if (current && cell) {
      void current.link.attach();
      await cell.ready;
      (panelIn(cell) ?? this.add(cell, current)).prompt();
    }
  }

  private add(cell: Cell, conversation: Conversation): CellPanel {
    const panel = new CellPanel(cell, conversation, this.app.commands);
    this.open.set(panel, conversation);
    panel.disposed.connect(() => this.open.delete(panel));
    return panel;
  }

  private draw(conversation: Conversation): void {
    const { proposal } = conversation.link;
    const cell =
      proposal && conversation.panel.content.widgets.find(one => one.model.id === proposal.cell);
    if (cell?.isPlaceholder()) {
      void cell.ready.then(() => this.draw(conversation));
    } else if (cell && !panelIn(cell)) {
      this.add(cell, conversation);
    }
    for (const [panel, owner] of this.open) {
      if (owner === conversation) {
        panel.draw(panel.cell.model.id === proposal?.cell ? proposal : null);
      }
    }
  }
}
