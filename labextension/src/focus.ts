/** When a focused control disappears, the browser sends a keyboard user back to the page's top. */
import type { Sidebar } from './sidebar/sidebar';

const CONTROLS = ':is(.ja-sidebar, .ja, .ja-stale) :is(a, button, summary), .ja-fix';
// These return the focus to where it came from by themselves.
const SELF_MANAGED = '.ja-card, .ja-review, .ja-line';

/** Moves the focus from such a control to the sidebar's prompt box, or to the control's cell. */
export function keepFocus(sidebar: Sidebar): void {
  let observer: MutationObserver | undefined;
  const follow = ({ target: control }: FocusEvent) => {
    observer?.disconnect();
    if (!(control instanceof HTMLElement) || !control.matches(CONTROLS)) {
      return;
    }
    const home = control.closest<HTMLElement>('.ja-sidebar, .jp-Cell');
    if (!home || control.closest(SELF_MANAGED)) {
      return;
    }
    observer = new MutationObserver(() => {
      const { activeElement, body } = document;
      if (activeElement !== body && activeElement !== control) {
        return;
      }
      if (control.offsetParent && !control.matches(':disabled')) {
        control.focus({ preventScroll: true }); // It may have been moved, which drops the focus.
      } else if (home === sidebar.node) {
        sidebar.composer.focus();
      } else {
        home.focus({ preventScroll: true });
      }
    });
    const attributeFilter = ['class', 'disabled', 'hidden'];
    observer.observe(home, { subtree: true, childList: true, attributeFilter });
  };
  addEventListener('focusin', follow, true);
  addEventListener('pointerdown', () => observer?.disconnect(), true);
}
