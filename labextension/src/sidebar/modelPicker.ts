import { element } from '../dom';
import type { State } from '../notebook/protocol';

const OTHER_MODEL = 'choose';

/** The models used in this kernel, each by its own name and under its provider's. */
export class ModelPicker {
  readonly node = element('select', { class: 'ja-models', 'aria-label': 'Model' });
  private names: string[] | undefined;

  constructor(pick: (name: string) => void) {
    this.node.addEventListener('change', () => {
      const { value } = this.node;
      this.node.value = this.names?.[0] ?? ''; // until the kernel has taken the new one
      pick(value);
    });
  }

  draw(state: State | null | undefined): void {
    const names = [...new Set([state?.model ?? '', ...(state?.models ?? [])])];
    this.node.hidden = !state;
    if (names.join() === this.names?.join()) {
      return;
    }
    this.names = names;
    const groups = new Map<string, HTMLElement>();
    for (const value of names) {
      const [, label = '', name = 'No model chosen'] = /^([^:]*):(.*)/.exec(value) ?? [];
      const group = groups.get(label) ?? element('optgroup', { label });
      groups.set(label, group);
      group.append(element('option', { value }, name.split(/[\\/]/).at(-1)));
    }
    const other = element('option', { value: OTHER_MODEL }, 'Another model…');
    this.node.replaceChildren(...groups.values(), other);
    this.node.title = state?.model ?? '';
  }
}
