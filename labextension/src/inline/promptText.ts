/** A prompt is prose: the editor neither colours it as Python nor lets it run off to the right. */
import type { Extension, Text } from '@codemirror/state';
import { Decoration, EditorView } from '@codemirror/view';

const PROSE = Decoration.line({ class: 'ja-prompt-line' });
const MAGIC = Decoration.mark({ class: 'ja-magic' });
const CELL_PROMPT = /^\s*%%agent(?!\S)/;
const LINE_PROMPT = /^\s*%%?agent(?!\S)/;
const MOST_LINES = 500; // It is read again at each keystroke.

function promptLines(doc: Text) {
  const count = Math.min(doc.lines, MOST_LINES);
  const lines = Array.from({ length: count }, (_, n) => doc.line(n + 1));
  const written = lines.filter(({ text }) => /\S/.test(text));
  const whole = CELL_PROMPT.test(written[0]?.text ?? '');
  const prompts = whole ? written : written.filter(({ text }) => LINE_PROMPT.test(text));
  return { prompts, hasCode: prompts.length < written.length };
}

export const promptText: Extension = [
  EditorView.decorations.compute(['doc'], ({ doc }) => {
    const ranges = promptLines(doc).prompts.flatMap(({ from, text }) => {
      const magic = LINE_PROMPT.exec(text)?.[0];
      return [PROSE.range(from), ...(magic ? [MAGIC.range(from, from + magic.length)] : [])];
    });
    return Decoration.set(ranges, true);
  }),
  EditorView.contentAttributes.compute(['doc'], ({ doc }): Record<string, string> => {
    const { prompts, hasCode } = promptLines(doc);
    return prompts.length && !hasCode ? { class: 'cm-lineWrapping' } : {};
  })
];
