import type { ICodeCellModel } from '@jupyterlab/cells';
import { bundles, findCell, indexOfCard, isCode } from './cells';
import type { Conversation } from './conversation';
import type { Running } from './protocol';

const KERNEL_ENDED = 'The kernel stopped before you answered. Send the prompt again.';
const CLOSED = 'This no longer needs an answer. The sidebar shows what happened next.';
const WAITING = 'Waiting for you';

/** The step above a card says that it waits, until the kernel draws it again. */
function stopWaiting(outputs: ICodeCellModel['outputs']): void {
  bundles(outputs).forEach(({ 'text/html': html, 'text/plain': text }, index) => {
    if (typeof html === 'string' && typeof text === 'string' && html.includes(`>${WAITING}<`)) {
      const data = {
        'text/html': html.replace(`>${WAITING}<`, '><'),
        'text/plain': text.replace(`  → ${WAITING}`, '')
      };
      outputs.set(index, { output_type: 'display_data', data, metadata: {} });
    }
  });
}

/** The outputs of a turn that began before a reload never reach its cell. */
function endCell({ panel, memory }: Conversation, { id, origin }: Running): void {
  const cell = findCell(panel, origin);
  const turn = memory.turn(id);
  const text = turn?.answer || turn?.reason;
  // Any other outputs are from an earlier run of the cell.
  if (text && cell && isCode(cell) && bundles(cell.outputs).some(d => d['text/plain'] === CLOSED)) {
    cell.outputs.add({ output_type: 'display_data', data: { 'text/plain': text }, metadata: {} });
  }
}

function replaceCard({ panel, runs }: Conversation, card: string, text: string): void {
  const cells = [...panel.context.model.cells].filter(isCode);
  for (const outputs of [...cells.map(cell => cell.outputs), ...runs.map(run => run.area.model)]) {
    const index = indexOfCard(outputs, card);
    if (index >= 0) {
      const data = { 'text/plain': text, 'text/html': `<div class="ja-result">${text}</div>` };
      outputs.set(index, { output_type: 'display_data', data, metadata: {} });
      stopWaiting(outputs);
    }
  }
}

/** A cleared output cannot be updated, so the kernel is told to draw the waiting step anew. */
export function reportClearedCards({ link, panel }: Conversation): void {
  let watched: ICodeCellModel['outputs'] | null = null;
  const report = (): void => {
    if (link.ownCard && watched?.length === 0) {
      link.send('cleared', { card: link.ownCard });
    }
  };
  link.changed.connect(() => {
    watched?.changed.disconnect(report);
    const origin = link.ownCard && link.state?.running?.origin;
    const cell = origin ? findCell(panel, origin) : undefined;
    watched = cell && isCode(cell) ? cell.outputs : null;
    watched?.changed.connect(report);
  });
}

/** Removes cards that the kernel cannot remove, because it has ended or the page was reloaded. */
export function closeDeadCards(conversation: Conversation): void {
  const { link } = conversation;
  let last = { own: link.ownCard, stray: link.strayCard };
  let adopted: Running | null = null; // the turn of a stray card
  link.changed.connect(() => {
    const running = link.state?.running ?? null;
    if (adopted && link.state && adopted.id !== running?.id) {
      endCell(conversation, adopted);
    }
    adopted = link.strayCard || adopted?.id === running?.id ? running : null;
    const { own, stray } = last;
    last = { own: link.ownCard, stray: link.strayCard };
    const card = own ?? stray;
    if (card && !link.state) {
      replaceCard(conversation, card, KERNEL_ENDED);
    } else if (stray && stray !== link.strayCard) {
      replaceCard(conversation, stray, CLOSED);
    }
  });
}
