import { button } from '../dom';
import type { Link } from '../notebook/link';

/** Switching off unsets `completion_model`, so the browser remembers which one it was. */
const LAST_MODEL = 'jupyter-kernel-agent:completion-model';

export class CompletionSwitch {
  readonly node = button('Suggest', { class: 'ja-completion-switch', role: 'switch' }, () =>
    this.toggle()
  );
  private link: Link | undefined;

  refresh(link: Link | undefined): void {
    this.link = link;
    const model = link?.state?.completion_model;
    this.node.setAttribute('aria-checked', `${!!model}`);
    this.node.disabled = !link?.state || !(model || this.offered);
    this.node.title = model
      ? `${model} suggests code as you type in a cell. Press Tab to accept`
      : `Have ${this.offered || 'the model, once you have chosen one,'} suggest code as you type in a cell`;
  }

  private get offered(): string {
    return localStorage.getItem(LAST_MODEL) || this.link?.state?.model || '';
  }

  private toggle(): void {
    const { completion_model: chosen, model: main } = this.link?.state ?? {};
    if (chosen) {
      localStorage.setItem(LAST_MODEL, chosen === main ? '' : chosen);
    }
    this.link?.send('inline-switch', { model: chosen ? '' : this.offered });
  }
}
