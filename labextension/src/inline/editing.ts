import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { Cell } from '@jupyterlab/cells';
import { NotebookActions } from '@jupyterlab/notebook';
import type { PanelLayout } from '@lumino/widgets';
import type { Conversation } from '../notebook/conversation';
import type { Conversations } from '../notebook/conversations';
import type { Proposal } from '../notebook/protocol';
import { CellPanel } from './cellPanel';

function panelIn(cell: Cell, place: Proposal['place'] = 'in'): CellPanel | undefined {
  const parts = (cell.layout as PanelLayout | null)?.widgets ?? [];
  return parts.filter(part => part instanceof CellPanel).find(panel => panel.place === place);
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
      (panelIn(cell) ?? this.add(cell, 'in', current)).prompt();
    }
  }

  private add(cell: Cell, place: Proposal['place'], conversation: Conversation): CellPanel {
    const panel = new CellPanel(cell, place, conversation, this.app.commands);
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
    } else if (cell && !panelIn(cell, proposal.place)) {
      this.add(cell, proposal.place, conversation);
    }
    for (const [panel, owner] of this.open) {
      if (owner === conversation) {
        const isHere = panel.cell.model.id === proposal?.cell && panel.place === proposal.place;
        panel.draw(isHere ? proposal : null);
      }
    }
  }
}
