import { isCode } from './cells';
import type { Conversation } from './conversation';
import { WIDGET_VIEW } from './protocol';

const KERNEL_ENDED = 'The kernel ended before this card was answered.';
const CLOSED = 'This card is closed. The sidebar shows how its turn went on.';

function replaceCard({ panel, runs }: Conversation, card: string, text: string): void {
  const cells = [...panel.context.model.cells].filter(isCode);
  for (const outputs of [...cells.map(cell => cell.outputs), ...runs.map(run => run.area.model)]) {
    for (let index = 0; index < outputs.length; index++) {
      const view = outputs.get(index).data[WIDGET_VIEW] as { model_id?: string } | undefined;
      if (view?.model_id === card) {
        const data = { 'text/plain': text, 'text/html': `<div class="ja-result">${text}</div>` };
        outputs.set(index, { output_type: 'display_data', data, metadata: {} });
      }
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
