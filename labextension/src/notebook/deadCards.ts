import { indexOfCard, isCode } from './cells';
import type { Conversation } from './conversation';

const KERNEL_ENDED = 'The kernel ended before this card was answered.';
const CLOSED = 'This card is closed. The sidebar shows how its turn went on.';

function replaceCard({ panel, runs }: Conversation, card: string, text: string): void {
  const cells = [...panel.context.model.cells].filter(isCode);
  for (const outputs of [...cells.map(cell => cell.outputs), ...runs.map(run => run.area.model)]) {
    const index = indexOfCard(outputs, card);
    if (index >= 0) {
      const data = { 'text/plain': text, 'text/html': `<div class="ja-result">${text}</div>` };
      outputs.set(index, { output_type: 'display_data', data, metadata: {} });
    }
  }
}

/** Take away the cards that the kernel cannot: it has ended, or the page was reloaded. */
export function closeDeadCards(conversation: Conversation): void {
  const { link } = conversation;
  let last = { own: link.ownCard, stray: link.strayCard };
  link.changed.connect(() => {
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
