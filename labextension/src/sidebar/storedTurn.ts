/** A turn drawn from its record alone. The record may be anybody's, so all of it is untrusted. */
import type { NotebookPanel } from '@jupyterlab/notebook';
import { type IRenderMimeRegistry, renderMarkdown } from '@jupyterlab/rendermime';
import { element } from '../dom';
import { type Step, type Turn, sourceOf } from '../notebook/record';
import { describeUsage } from './usage';

const KEPT_TAGS = new Set(
  (
    'a p br hr b i em strong del s code pre blockquote ul ol li h1 h2 h3 h4 h5 h6 ' +
    'table thead tbody tr th td sub sup'
  ).split(' ')
);
const RECEIPTS = 'Changed variables:'; // as in `tools/script/results.py`
const RUN_NO_CODE = ['question', 'load_tools', 'load_skill'];
// Maths opens before a non-space and closes after one, with no digit next; others are prices.
const DOLLARS = /(```[^]*?```|`[^`\n]*`|\\\$|\$\$[^]*?\$\$|\$[^\s$](?:[^$\n]*[^\s$])?\$(?!\d))|\$/g;

/** Leaves only text markup and links, so that showing an answer fetches nothing. */
function textOnly(html: string): string {
  const template = element('template');
  template.innerHTML = html;
  for (const node of template.content.querySelectorAll('*')) {
    if (!KEPT_TAGS.has(node.localName)) {
      node.replaceWith(node.getAttribute('alt') ?? '', ...node.childNodes);
    }
    const names = node.getAttributeNames().filter(name => name !== 'href' && name !== 'start');
    const isPython = /^language-(i?python3?|py)$/i.test(node.className);
    names.forEach(name => node.removeAttribute(name));
    node.classList.toggle('ja-python', isPython);
  }
  return template.innerHTML;
}

/** Markdown in which `sign` stands for each $ that does not open or close maths. */
function withPrices(text: string, sign: string): string {
  return text.replace(DOLLARS, (_, kept?: string) => kept ?? sign);
}

function markdown(text: string, rendermime: IRenderMimeRegistry): HTMLElement {
  const host = element('div', { class: 'jp-RenderedHTMLCommon ja-stored-answer' });
  void renderMarkdown({
    host,
    source: withPrices(text, '&#36;'),
    trusted: false,
    sanitizer: { sanitize: html => textOnly(rendermime.sanitizer.sanitize(html)) },
    resolver: rendermime.resolver,
    linkHandler: rendermime.linkHandler,
    markdownParser: rendermime.markdownParser,
    latexTypesetter: null,
    shouldTypeset: false
  }).then(() => {
    host.querySelectorAll('pre').forEach(block => void addCodeActions(block));
    // Each price's $ gets its own span, or the typesetter would read two prices as maths.
    const texts = document.createTreeWalker(host, NodeFilter.SHOW_TEXT);
    const nodes: Text[] = [];
    while (texts.nextNode()) {
      nodes.push(texts.currentNode as Text);
    }
    for (const node of nodes) {
      const prices = [...node.data.matchAll(DOLLARS)].filter(match => !match[1]).reverse();
      for (const { index } of prices) {
        const sign = node.splitText(index);
        sign.splitText(1);
        sign.replaceWith(element('span', {}, '$'));
      }
    }
    if (/\$|\\[([]/.test(text)) {
      void rendermime.latexTypesetter?.typeset(host);
    }
  });
  return host;
}

function action(label: string, value = ''): HTMLElement {
  return element('button', { class: 'ja-action', value }, label);
}

/** The same buttons as `ui/answer_code.py` draws. Run names its block by a hash of the code. */
async function addCodeActions(block: HTMLElement): Promise<void> {
  const row = element('div', { class: 'ja-code-actions' }, action('Copy'));
  block.after(row);
  if (block.querySelector('code.ja-python')) {
    row.append(action('Insert'));
    const code = new TextEncoder().encode(block.textContent?.trim());
    const digest = new Uint8Array((await crypto.subtle?.digest('SHA-256', code)) ?? []);
    const id = [...digest.slice(0, 16)].map(byte => byte.toString(16).padStart(2, '0')).join('');
    row.append(id && action('Run', id));
  }
}

/** As the turn view titles it: by its first line that is no import. */
function scriptTitle(source: string): string {
  const lines = source.split('\n').filter(line => line.trim());
  const acting = lines.find(line => !/^(import|from) /.test(line));
  return (acting ?? lines[0] ?? '').replace(/^[# ]+/, '');
}

/** The index of the cell that a step acted on, or -1 once that cell is deleted. */
export function cellOfStep(step: Step, panel: NotebookPanel): number | undefined {
  const { id } = step.arguments;
  return step.tool.endsWith('_cell') && typeof id === 'string'
    ? panel.content.widgets.findIndex(({ model }) => model.id.startsWith(id))
    : undefined;
}

function callTitle(step: Step, panel: NotebookPanel): string {
  const words = step.tool === 'run_sql' ? 'SQL' : step.tool.replaceAll('_', ' ');
  const name = words.replace(/^./, letter => letter.toUpperCase());
  const index = cellOfStep(step, panel);
  if (index !== undefined) {
    return index < 0 ? `${name} (since deleted)` : `${name} ${index + 1}`;
  }
  // Stored arguments are in alphabetical order, so the first is seldom the subject.
  const { path, file, id, url, query } = step.arguments;
  const values = [path, file, id, url, query, sourceOf(step), ...Object.values(step.arguments)];
  const subject = values.find(value => typeof value === 'string');
  return subject ? `${name}: ${subject.trim().split('\n')[0]}` : name;
}

function drawStep(step: Step, index: number, panel: NotebookPanel): HTMLElement {
  const script = step.tool === 'run_script' ? sourceOf(step) : null;
  const succeeded = step.outcome === 'ok';
  const outcome = succeeded ? '' : `(${step.outcome}) `;
  const title = script ? scriptTitle(script) : callTitle(step, panel);
  return element(
    'details',
    {
      class: `ja-stored-step ${step.parent ? 'ja-group' : ''}`,
      'data-ok': `${succeeded}`,
      'data-jupyter-id': `ja-${step.id}`
    },
    element('summary', {}, `${index + 1}. ${outcome}${title}`),
    element('pre', {}, script ?? JSON.stringify(step.arguments, null, 1)),
    step.result && element('pre', { class: 'ja-stored-result' }, step.result),
    script && action('Insert as cell')
  );
}

/** The receipts that warn of damage stay in sight, as they do while the turn runs. */
function drawWarnings({ result }: Step): HTMLElement[] {
  const lines = (result ?? '').split('\n');
  const start = lines.lastIndexOf(RECEIPTS);
  return (start < 0 ? [] : lines.slice(start))
    .filter(line => line.includes('⚠'))
    .map(line =>
      element('div', { class: 'ja-quiet ja-warning tex2jax_ignore mathjax_ignore' }, line)
    );
}

/** In the words of `core/claims.py`. */
function madeUp(numbers: string[]): string {
  const listed = [numbers.slice(0, -1).join(', '), numbers.at(-1)].filter(Boolean).join(' or ');
  return `No code printed ${listed}. The model may have made ${numbers[1] ? 'them' : 'it'} up.`;
}

/** As `Turn.without_code` in the kernel. */
function withoutCode(turn: Turn): string {
  const tried = turn.steps.filter(step => step.approved_by && !RUN_NO_CODE.includes(step.tool));
  const hasRun = tried.some(step => step.outcome === 'ok');
  return !turn.answer || turn.status !== 'done' || turn.mode === 'plan' || hasRun
    ? ''
    : `No code ${tried.length ? 'succeeded' : 'was run'} for this answer.`;
}

export function drawStoredTurn(turn: Turn, panel: NotebookPanel): HTMLElement {
  const { rendermime } = panel.content;
  const warning = withoutCode(turn);
  const facts = [turn.model, describeUsage([turn.usage])].filter(Boolean);
  return element(
    'div',
    { class: 'ja-stored' },
    ...turn.steps.flatMap((step, index) => [drawStep(step, index, panel), ...drawWarnings(step)]),
    turn.answer && markdown(turn.answer, rendermime),
    !!turn.unfound?.length &&
      element(
        'div',
        { class: 'ja-quiet ja-warning tex2jax_ignore mathjax_ignore' },
        madeUp(turn.unfound)
      ),
    warning && element('div', { class: 'ja-quiet ja-warning' }, warning),
    turn.status !== 'done' &&
      element('p', { class: 'ja-stored-reason' }, turn.reason || `Unfinished (${turn.status}).`),
    element(
      'div',
      { class: 'ja-footer' },
      element(
        'details',
        {},
        element('summary', {}, 'Details'),
        element('div', {}, facts.join(' · '))
      ),
      action('Undo', turn.id),
      turn.answer && turn.origin === 'sidebar' && action('Keep as Markdown', turn.id)
    )
  );
}
