/** A card that waits out of sight makes the notebook look hung. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { type Cell, CodeCell } from '@jupyterlab/cells';
import type { Notebook } from '@jupyterlab/notebook';
import { indexOfCard } from '../notebook/cells';
import type { Conversation } from '../notebook/conversation';
import type { Conversations } from '../notebook/conversations';
import type { Sidebar } from './sidebar';

const CLOSES_WITHIN = 500; // milliseconds

/** A card is drawn bit by bit, so it is followed until it closes or the user takes over. */
async function scrollToCard(notebook: Notebook, cell: Cell, closed: AbortSignal): Promise<void> {
  const growth = new ResizeObserver(() =>
    ['.ja-inline:has(.ja-review:not([hidden]))', '.ja-inline', '.ja-card']
      .map(kind => cell.node.querySelector(kind))
      .find(Boolean)
      ?.scrollIntoView({ block: 'nearest' })
  );
  let following = true;
  const stop = () => {
    following = false;
    growth.disconnect();
  };
  closed.addEventListener('abort', stop);
  for (const type of ['wheel', 'pointerdown', 'keydown']) {
    notebook.node.addEventListener(type, stop, { capture: true, passive: true, signal: closed });
  }
  if (!cell.inViewport) {
    // A windowed notebook has not drawn it. A later scroll rejects this one.
    await notebook.scrollToItem(notebook.widgets.indexOf(cell), 'end').catch(stop);
  }
  if (following) {
    [cell.node, notebook.viewportNode].forEach(node => growth.observe(node));
  }
}

/** Scroll to each new card. Where that would disturb the user or show nothing, offer to. */
export function revealWaitingCards(
  { shell }: JupyterFrontEnd,
  conversations: Conversations,
  sidebar: Sidebar
): void {
  // Focus alone is not typing: Shift+Enter leaves it in the next cell's editor.
  let typedIn: HTMLElement | null = null;
  addEventListener('keydown', ({ target }) => (typedIn = target as HTMLElement), true);
  addEventListener('focusin', () => (typedIn = null), true);

  const reveal = (conversation: Conversation, card: string, closed: AbortSignal) => {
    const { panel, link } = conversation;
    const { content } = panel;
    const cell = content.widgets.find(
      (one): one is CodeCell => one instanceof CodeCell && indexOfCard(one.model.outputs, card) >= 0
    );
    if (cell) {
      // Once the cell or its output is gone, only the sidebar can show the card.
      const { outputs } = cell.model;
      const { cells } = panel.context.model;
      const rescue = () => {
        if (![...cells].includes(cell.model) || indexOfCard(outputs, card) < 0) {
          sidebar.reveal();
        }
      };
      // Running the cell again clears it too, and closes the card a moment later.
      const soon = () => window.setTimeout(() => closed.aborted || rescue(), CLOSES_WITHIN);
      outputs.changed.connect(soon);
      cells.changed.connect(soon);
      closed.addEventListener('abort', () => {
        outputs.changed.disconnect(soon);
        cells.changed.disconnect(soon);
      });
    }
    const typing = typedIn?.isContentEditable && panel.node.contains(typedIn);
    // A change to a cell is shown in that cell, and so are the cards of a prompt typed there.
    const inline = content.widgets.find(({ model, node }) =>
      link.proposal
        ? model.id === link.proposal.cell
        : node.querySelector('.ja-inline[aria-busy=true]')
    );
    if (inline && panel.isVisible && !typing && !inline.isHidden) {
      return void scrollToCard(content, inline, closed);
    }
    if (cell && panel.isVisible && !typing && !cell.isHidden && !cell.outputHidden) {
      return void scrollToCard(content, cell, closed);
    }
    if (sidebar.isVisible && conversations.current === conversation) {
      return; // It shows the card.
    }
    const callback = () => {
      shell.activateById(panel.id);
      if (cell) {
        content.activeCellIndex = content.widgets.indexOf(cell); // which unfolds its heading
        cell.outputHidden = false;
        void scrollToCard(content, cell, closed);
      } else {
        sidebar.reveal();
      }
    };
    const toast = Notification.info(`The agent is waiting for you in ${panel.title.label}.`, {
      autoClose: false,
      actions: [{ label: 'Show', callback }]
    });
    closed.addEventListener('abort', () => Notification.dismiss(toast));
  };

  conversations.added.connect((_, conversation) => {
    const { link, panel } = conversation;
    let card: string | null = null;
    let waiting = new AbortController();
    panel.disposed.connect(() => waiting.abort());
    link.changed.connect(() => {
      if (card !== link.ownCard) {
        waiting.abort();
        [card, waiting] = [link.ownCard, new AbortController()];
        if (card) {
          reveal(conversation, card, waiting.signal);
        }
      }
    });
  });
}
