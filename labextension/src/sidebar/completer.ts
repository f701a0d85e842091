import { element } from '../dom';
import type { Completion } from '../notebook/protocol';

/** The list of `@` names and `/` commands above the input. */
export class Completer {
  readonly node = element('ul', {
    class: 'ja-completer',
    id: 'ja-completer',
    role: 'listbox',
    'aria-label': 'Completions',
    hidden: ''
  });
  private choices: Completion[] = [];
  private chosen = 0;
  private asked = 0;

  constructor(
    private readonly input: HTMLTextAreaElement,
    private readonly complete: (text: string) => Promise<Completion[]>
  ) {
    input.setAttribute('aria-controls', this.node.id);
    input.setAttribute('aria-autocomplete', 'list');
    input.addEventListener('input', () => void this.update());
    input.addEventListener('blur', () => this.close());
  }

  /** Returns whether the list used the key. */
  handle(event: KeyboardEvent): boolean {
    const count = this.choices.length;
    if (!count || event.shiftKey) {
      return false;
    }
    if (event.key === 'ArrowDown' || event.key === 'ArrowUp') {
      this.chosen = (this.chosen + (event.key === 'ArrowDown' ? 1 : count - 1)) % count;
      this.draw();
    } else if (event.key === 'Enter' || event.key === 'Tab') {
      this.accept(this.chosen);
    } else if (event.key === 'Escape') {
      this.close();
    } else {
      return false;
    }
    return true;
  }

  close(): void {
    this.asked++;
    this.choices = [];
    this.draw();
  }

  private get before(): string {
    return this.input.value.slice(0, this.input.selectionStart);
  }

  private get word(): string {
    return this.before.split(/\s/).at(-1) ?? '';
  }

  private async update(): Promise<void> {
    // Until the kernel answers, Enter must not accept what matched the text before this key.
    this.choices = this.choices.filter(({ text }) => text.startsWith(this.word));
    this.offer(this.choices);
    if (!this.word.startsWith('@') && !(this.before.startsWith('/') && this.word)) {
      return this.close();
    }
    const asked = ++this.asked;
    const choices = await this.complete(this.before);
    if (asked === this.asked) {
      this.offer(choices);
    }
  }

  private offer(choices: Completion[]): void {
    this.choices = choices.some(({ text }) => text === this.word) ? [] : choices;
    this.chosen = 0;
    this.draw();
  }

  private accept(index: number): void {
    const text = this.choices[index]?.text ?? '';
    const end = this.input.selectionStart;
    const suffix = /[/:]$/.test(text) ? '' : ' ';
    this.input.setRangeText(text + suffix, end - this.word.length, end, 'end');
    this.close();
  }

  private draw(): void {
    const items = this.choices.map(({ text, help }, index) => {
      const item = element(
        'li',
        { role: 'option', id: `ja-choice-${index}`, 'aria-selected': `${index === this.chosen}` },
        element('code', {}, text),
        element('span', {}, help)
      );
      item.addEventListener('mousedown', event => {
        event.preventDefault();
        this.accept(index);
      });
      return item;
    });
    this.node.replaceChildren(...items);
    this.node.hidden = !items.length;
    this.input.setAttribute('aria-activedescendant', items[this.chosen]?.id ?? '');
    items[this.chosen]?.scrollIntoView({ block: 'nearest' });
  }
}
