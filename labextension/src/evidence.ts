/** A click on a number in an answer opens the step or cell that printed it, and marks the value. */
import type { NotebookPanel } from '@jupyterlab/notebook';
import { indexOfCell } from './notebook/cells';
import type { Conversations } from './notebook/conversations';

const HIGHLIGHT = 'ja-evidence';
// In an untrusted output, JupyterLab renames `id`.
const withId = (id: string) => `:is([id="${id}"], [data-jupyter-id="${id}"])`;

/** A step's own output, and those after it up to the next step, answer or footer. */
function outputsOf(step: Element): Element[] {
  const own = step.closest('.jp-OutputArea-child');
  const outputs = [own ?? step];
  let next = own?.nextElementSibling;
  while (next && !next.querySelector('.ja-step, .ja-text, .ja-footer')) {
    outputs.push(next);
    next = next.nextElementSibling;
  }
  return outputs;
}

function rangesOf(value: string, within: Element[]): Range[] {
  const whole = new RegExp(`(?<![\\d.])${value.replace(/\W/g, '\\$&')}(?!\\.?\\d)`, 'g');
  const ranges = [];
  for (const root of within) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const node = texts.currentNode as Text;
      const isOutput = !node.parentElement?.closest('style, script, summary, .jp-OutputPrompt');
      for (const { index } of isOutput ? node.data.matchAll(whole) : []) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + value.length);
        ranges.push(range);
      }
    }
  }
  return ranges;
}

async function revealCell(panel: NotebookPanel, id?: string | null): Promise<Element | undefined> {
  const index = indexOfCell(panel, id);
  if (index < 0) {
    return undefined;
  }
  await panel.content.scrollToItem(index);
  return panel.content.widgets[index]?.node;
}

async function follow(link: HTMLAnchorElement, conversations: Conversations): Promise<void> {
  const [, cell, step] = /#ja-(?:cell-([\w-]+)|([\w-]+))$/.exec(link.href) ?? [];
  const { tracker } = conversations;
  const panel = tracker.find(({ node }) => node.contains(link)) ?? tracker.currentWidget;
  if (!panel || !(cell ?? step)) {
    return;
  }
  let outputs: Element[];
  if (cell) {
    outputs = [...((await revealCell(panel, cell))?.querySelectorAll('.jp-Cell-outputArea') ?? [])];
  } else {
    const find = (root?: Element | null) => root?.querySelector(withId(`ja-${step}`));
    const turns = conversations.of(panel)?.memory.turns ?? [];
    const origin = turns.find(({ steps }) => steps.some(({ id }) => id === step))?.origin;
    const fold =
      find(link.closest('.ja-sidebar, .jp-Cell')) ??
      find(await revealCell(panel, origin)) ??
      find(document.querySelector('.ja-sidebar'));
    for (let each = fold; each; each = each.parentElement?.closest('details')) {
      each.setAttribute('open', '');
    }
    outputs = fold ? outputsOf(fold) : [];
  }
  const value = / printed (\S.*)$/.exec(link.title)?.[1];
  const ranges = value ? rangesOf(value, outputs) : [];
  CSS.highlights?.set(HIGHLIGHT, new Highlight(...ranges));
  const target = ranges.at(-1)?.startContainer.parentElement ?? outputs[0];
  target?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
}

export function followEvidence(conversations: Conversations): void {
  const onClick = (event: MouseEvent) => {
    CSS.highlights?.delete(HIGHLIGHT);
    const link = event.target instanceof Element && event.target.closest('a.ja-found');
    if (link) {
      // Before JupyterLab's own handler, which would look for a heading of that name.
      event.preventDefault();
      event.stopPropagation();
      void follow(link as HTMLAnchorElement, conversations);
    }
  };
  document.addEventListener('click', onClick, { capture: true });
}
