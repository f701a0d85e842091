/** What a card's widgets cannot do by themselves: move the focus, and ask for a reason. */
import type { Conversations } from '../notebook/conversations';
import type { Sidebar } from './sidebar';

const ASKS_WHY = 'ja-denying';

function cardOf(target: EventTarget | null): HTMLElement | null {
  return target instanceof Element ? target.closest('.ja-card') : null;
}

/** Put the focus on the first action of a card in `node`. False if none shows there. */
export function focusCard(node: HTMLElement | undefined): boolean {
  const card = ['.ja-review', '.ja-card']
    .flatMap(kind => [...(node?.querySelectorAll<HTMLElement>(kind) ?? [])])
    .find(one => one.offsetParent);
  const first = card?.querySelector<HTMLElement>('button:enabled, input');
  first?.focus();
  return Boolean(first);
}

/** The first click on Deny opens the box for a reason. The second, or Enter, denies. */
function askWhy(event: MouseEvent): void {
  const card = cardOf(event.target);
  const box = card?.querySelector<HTMLInputElement>('.ja-reason input');
  const deny = card && (event.target as Element).closest('.ja-deny');
  if (card && box && deny && !card.classList.contains(ASKS_WHY)) {
    event.stopPropagation();
    card.classList.add(ASKS_WHY);
    box.setAttribute('aria-label', box.placeholder);
    box.focus();
  }
}

export function handleCardInput(conversations: Conversations, sidebar: Sidebar): void {
  let cameFrom: HTMLElement | null = null;
  let focused: HTMLElement | null = null;
  let inSidebar = false;
  const goBack = () => {
    focused = null;
    if (inSidebar) {
      sidebar.composer.focus();
    } else if (cameFrom?.isConnected) {
      cameFrom.focus({ preventScroll: true });
    } else {
      conversations.current?.panel.content.activate();
    }
  };
  const onFocus = ({ target, relatedTarget }: FocusEvent) => {
    focused = cardOf(target);
    inSidebar = sidebar.node.contains(focused);
    if (focused && !cardOf(relatedTarget)) {
      cameFrom = relatedTarget as HTMLElement | null;
      // Or the notebook would take Enter, and "d d", for its own shortcuts.
      focused.setAttribute('data-lm-suppress-shortcuts', 'true');
    }
  };
  const onKey = (event: KeyboardEvent) => {
    const { key, target, shiftKey } = event;
    const card = cardOf(target);
    const inEmptyBox = target instanceof HTMLInputElement && !target.value.trim();
    const inEmptyPrompt =
      target instanceof HTMLTextAreaElement && sidebar.node.contains(target) && !target.value;
    if (card && key === 'Escape') {
      card.classList.remove(ASKS_WHY);
      goBack();
    } else if (card && key === 'Enter' && inEmptyBox && target.closest('.ja-reason')) {
      card.querySelector<HTMLElement>('.ja-deny')?.click();
    } else if (!(key === 'Tab' && !shiftKey && inEmptyPrompt && focusCard(sidebar.node))) {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', askWhy, true);
  addEventListener('focusin', onFocus, true);
  addEventListener('keydown', onKey, true);

  conversations.added.connect((_, { link }) => {
    let waiting: string | null = null;
    link.changed.connect(() => {
      const card = link.state?.card ?? null;
      const { activeElement, body } = document;
      if (
        waiting &&
        card !== waiting &&
        focused &&
        (activeElement === body || cardOf(activeElement))
      ) {
        goBack();
      }
      waiting = card;
    });
  });
}
