/** A proposed change, drawn over a cell's editor. The cell's text is left as it is. */
import { type Range, StateEffect, StateField, type Text } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';
import { element } from '../dom';

const REMOVED = Decoration.line({ class: 'ja-removed' });
const CHANGED_PART = Decoration.mark({ class: 'ja-differs' });

type Span = [from: number, to: number];

function words(line: string): string[] {
  return line.match(/[\p{L}\d_]+|[^]/gu) ?? [];
}

/** Where each of two lines differs from the other: all between their common start and end. */
function differing(old: string, now: string): [Span, Span] {
  const [a, b] = [words(old), words(now)];
  let [start, end] = [0, 0];
  while (a.length && a[0] === b[0]) {
    start += b.shift()!.length;
    a.shift();
  }
  while (a.length && a.at(-1) === b.at(-1)) {
    end += b.pop()!.length;
    a.pop();
  }
  return [
    [start, old.length - end],
    [start, now.length - end]
  ];
}

class AddedLines extends WidgetType {
  constructor(private readonly lines: { text: string; span: Span }[]) {
    super();
  }

  toDOM(): HTMLElement {
    const lines = this.lines.map(({ text, span: [from, to] }) =>
      element(
        'ins',
        { class: 'ja-added' },
        text.slice(0, from),
        element('span', { class: 'ja-differs' }, text.slice(from, to)),
        text.slice(to)
      )
    );
    return element('div', {}, ...lines);
  }
}

function decorate(doc: Text, diff: string[]): DecorationSet {
  const ranges: Range<Decoration>[] = [];
  let [passed, removed, added] = [0, 0, [] as string[]];
  const endHunk = () => {
    const lines = added.map((text, n) => {
      if (n >= removed) {
        return { text, span: [0, 0] as Span };
      }
      const old = doc.line(passed - removed + n + 1);
      const [[from, to], span] = differing(old.text, text);
      if (from < to) {
        ranges.push(CHANGED_PART.range(old.from + from, old.from + to));
      }
      return { text, span };
    });
    if (lines.length) {
      const widget = new AddedLines(lines);
      const lineEnd = passed ? doc.line(passed).to : 0;
      ranges.push(Decoration.widget({ widget, block: true, side: passed ? 1 : -1 }).range(lineEnd));
    }
    [removed, added] = [0, []];
  };
  for (const line of diff) {
    if (line.startsWith('+')) {
      added.push(line.slice(1));
    } else if (line.startsWith('-')) {
      ranges.push(REMOVED.range(doc.line(++passed).from));
      removed++;
    } else {
      endHunk();
      passed++;
    }
  }
  endHunk();
  return Decoration.set(ranges, true);
}

const setDiff = StateEffect.define<string[]>();

export const diffField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (drawn, { effects, docChanged, newDoc }) => {
    const diff = effects.find(effect => effect.is(setDiff))?.value;
    return diff ? decorate(newDoc, diff) : docChanged ? Decoration.none : drawn;
  },
  provide: field => EditorView.decorations.from(field)
});

/** `diff` has every line of the editor's text, or none at all to clear it. */
export function showDiff(view: EditorView, diff: string[]): void {
  view.dispatch({ effects: setDiff.of(diff) });
}
