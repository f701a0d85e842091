import { element } from '../dom';

// The side bar's tabs stand between a panel on the right and the window's edge.
const NEAR_THE_EDGE = 100;

/** Notifications stay until dismissed, in the very corner that holds the input and Stop. */
export function keepToastsBeside(node: HTMLElement): void {
  const style = document.head.appendChild(element('style'));
  new ResizeObserver(() => {
    const { left, right } = node.getBoundingClientRect();
    const covered = innerWidth - right < NEAR_THE_EDGE && left > innerWidth / 3;
    style.textContent = covered
      ? `body .Toastify__toast-container--bottom-right { right: ${innerWidth - left + 16}px; }`
      : '';
  }).observe(node);
}
