/** A turn drawn from its record alone. The record may be anybody's, so all of it is untrusted. */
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
    names.forEach(name => node.removeAttribute(name));
  }
  return template.innerHTML;
}

function markdown(text: string, rendermime: IRenderMimeRegistry): HTMLElement {
  const host = element('div', { class: 'jp-RenderedHTMLCommon ja-stored-answer' });
  void renderMarkdown({
    host,
    source: text.replace(DOLLARS, (_, kept?: string) => kept ?? '&#36;'),
    trusted: false,
    sanitizer: { sanitize: html => textOnly(rendermime.sanitizer.sanitize(html)) },
    resolver: rendermime.resolver,
    linkHandler: rendermime.linkHandler,
    markdownParser: rendermime.markdownParser,
    latexTypesetter: null,
    shouldTypeset: false
  }).then(() => {
    // Marked off, or the typesetter would pair the prices after all.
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

function drawStep(step: Step): HTMLElement {
  const source = sourceOf(step);
  const isScript = step.tool === 'run_script' && source !== null;
  const first = Object.values(step.arguments).find(value => typeof value === 'string');
  const hint = (source ?? first ?? '').replace(/^[\s#]+/, '').split('\n')[0];
  const succeeded = step.outcome === 'ok';
  return element(
    'details',
    { class: 'ja-stored-step', 'data-ok': `${succeeded}` },
    element(
      'summary',
      {},
      element('b', {}, isScript ? 'Script' : step.tool.replaceAll('_', ' ')),
      !succeeded && ` (${step.outcome})`,
      ` ${hint}`
    ),
    element('pre', {}, isScript ? source : JSON.stringify(step.arguments, null, 1)),
    step.result && element('pre', { class: 'ja-stored-result' }, step.result),
    isScript && element('button', { class: 'ja-action', name: 'insert' }, 'Insert as cell')
  );
}

export function drawStoredTurn(turn: Turn, rendermime: IRenderMimeRegistry): HTMLElement {
  const facts = [turn.model, describeUsage([turn.usage])].filter(Boolean);
  return element(
    'div',
    { class: 'ja-stored' },
    ...turn.steps.map(drawStep),
    turn.answer && markdown(turn.answer, rendermime),
    turn.status !== 'done' &&
      element('p', { class: 'ja-stored-reason' }, turn.reason || `Unfinished (${turn.status}).`),
    element('p', { class: 'ja-stored-facts' }, facts.join(' · '))
  );
}
