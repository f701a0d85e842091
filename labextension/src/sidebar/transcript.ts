import type { CodeCell, ICodeCellModel } from '@jupyterlab/cells';
import { OutputArea, OutputAreaModel } from '@jupyterlab/outputarea';
import { Panel, Widget } from '@lumino/widgets';
import { button, element, setText } from '../dom';
import { bundles, indexOfCard, indexOfCell, isCode } from '../notebook/cells';
import { type Conversation, RUN_NOTES } from '../notebook/conversation';
import { type Image, type Running, WIDGET_VIEW } from '../notebook/protocol';
import type { Turn } from '../notebook/record';
import { whyOutdated } from '../staleMarks';
import { cellOfStep, drawStoredTurn } from './storedTurn';

// The commands on a cell add its id to the prompt, for the model.
const CELL_ID = /(?<=\bcell \d+) \([\da-f]{8}\)/g;

interface Item {
  /** An item is drawn again only when its key changes. */
  key: string;
  turn?: string;
  time: number;
  prompt: string;
  origin?: string | null;
  /** The cells that a sidebar turn's scripts became. */
  made?: string[];
  images?: Image[];
  note?: string;
  busy?: boolean;
  body: () => Widget;
}

class Exchange extends Panel {
  private readonly note = new Widget({ node: element('p', { class: 'ja-exchange-note' }) });
  private readonly stale = new Widget({ node: element('div', { class: 'ja-stale' }) });
  private reason = '';
  private readonly cellLink: HTMLButtonElement;

  constructor(
    private readonly item: Item,
    conversation: Conversation
  ) {
    super();
    this.addClass('ja-exchange');
    this.node.setAttribute('role', 'article');
    this.cellLink = button('', { class: 'ja-cell-link', title: 'Go to this cell' }, () => {
      const { content } = conversation.panel;
      content.deselectAll();
      content.activeCellIndex = indexOfCell(conversation.panel, item.origin);
      void content.scrollToItem(content.activeCellIndex);
      content.activate();
    });
    const images = (item.images ?? []).map(({ media_type, data }) =>
      element('img', { src: `data:${media_type};base64,${data}`, alt: 'Attached image' })
    );
    const words = item.prompt.replace(CELL_ID, '');
    const prompt = element('div', { class: 'ja-asked' }, this.cellLink, words, ...images);
    const parts = [new Widget({ node: prompt }), item.body(), this.stale, this.note];
    parts.forEach(part => this.addWidget(part));
  }

  /** `places` has the index of each cell in the notebook. */
  refresh({ note, origin, made, busy }: Item, places: Map<string, number>, outdated = ''): void {
    if (outdated !== this.reason) {
      this.stale.node.replaceChildren((this.reason = outdated) && whyOutdated(outdated));
      this.stale.node.normalize();
    }
    this.node.setAttribute('aria-busy', `${busy ?? false}`);
    const cells = (made ?? [origin ?? '']).filter(id => places.has(id));
    const first = `cell ${(places.get(cells[0] ?? '') ?? 0) + 1}`;
    const more = cells.length > 1 ? ` and ${cells.length - 1} more` : '';
    this.item.origin = cells[0];
    this.cellLink.hidden = !cells.length;
    setText(this.cellLink, cells.length ? `${made ? 'Made' : 'In'} ${first}${more}` : '');
    setText(this.note.node, note ?? '');
  }
}

/** The newest turns of one conversation, following its end while the user has not scrolled up. */
export class Transcript extends Panel {
  private readonly list = new Panel();
  private readonly drawn = new Map<string, Exchange>();
  private readonly earlier: HTMLButtonElement;
  private readonly resized = new ResizeObserver(() => this.follow());
  private atEnd = true;
  private top = 0;

  constructor(
    private readonly conversation: Conversation,
    private shown: number
  ) {
    super();
    this.addClass('ja-transcript');
    this.node.tabIndex = 0;
    this.node.setAttribute('role', 'region');
    this.node.setAttribute('aria-label', 'Conversation');
    const step = shown;
    this.earlier = button('', { class: 'ja-earlier' }, () => {
      this.atEnd = false;
      this.shown += step;
      this.refresh();
    });
    this.addWidget(new Widget({ node: element('div', {}, this.earlier) }));
    this.addWidget(this.list);
    this.resized.observe(this.list.node);
    this.resized.observe(this.node);
    this.node.addEventListener('scroll', () => {
      const { scrollTop, scrollHeight, clientHeight } = this.node;
      const near = scrollHeight - scrollTop - clientHeight < 30;
      this.atEnd = near || (this.atEnd && scrollTop >= this.top);
      this.top = scrollTop;
    });
    // Opening a step to read it must not scroll it out of sight.
    this.node.addEventListener('click', ({ target }) => {
      this.atEnd &&= !(target as Element).closest('summary');
    });
  }

  get isEmpty(): boolean {
    return !this.drawn.size;
  }

  showEnd(): void {
    this.atEnd = true;
    this.follow();
  }

  refresh(): void {
    const { runs, memory, link, marks, panel } = this.conversation;
    const places = new Map(Array.from(panel.context.model.cells, ({ id }, index) => [id, index]));
    const running = link.state?.running;
    const live = new Set([...runs.map(run => run.turn), !running?.replay && running?.id]);
    const turns = memory.turns.filter(turn => !live.has(turn.id));
    const recent = this.items(turns.slice(-this.shown), places).sort((a, b) => a.time - b.time);
    const items = recent.slice(-this.shown);
    const hidden = Math.max(turns.length - this.shown, 0) + recent.length - items.length;
    this.earlier.hidden = !hidden;
    setText(this.earlier, `Show earlier turns (${hidden})`);
    for (const [key, exchange] of this.drawn) {
      if (!items.some(item => item.key === key)) {
        this.release(exchange);
        this.drawn.delete(key);
      }
    }
    items.forEach((item, index) => {
      const exchange = this.drawn.get(item.key) ?? new Exchange(item, this.conversation);
      this.drawn.set(item.key, exchange);
      this.list.insertWidget(index, exchange);
      exchange.refresh(item, places, marks.outdated.turns[item.turn ?? '']);
    });
  }

  dispose(): void {
    this.resized.disconnect();
    this.drawn.forEach(exchange => this.release(exchange));
    super.dispose();
  }

  private follow(): void {
    if (this.atEnd) {
      this.node.scrollTop = this.node.scrollHeight;
    }
  }

  /** A run's outputs belong to its conversation, and outlive their place here. */
  private release(exchange: Exchange): void {
    for (const { area } of this.conversation.runs.filter(run => run.area.parent === exchange)) {
      area.parent = null;
    }
    exchange.dispose();
  }

  private items(turns: Turn[], places: Map<string, number>): Item[] {
    const { runs, memory, link, panel } = this.conversation;
    const running = link.state?.running;
    const own = new Set(runs.map(run => run.turn));
    const items = turns.map((turn): Item => {
      const place = places.get(turn.origin ?? '');
      const cell = place === undefined ? undefined : panel.context.model.cells.get(place);
      const live = cell && isCode(cell) && showsOnly(cell, turn) ? cell : null;
      const named = turn.steps.flatMap(step => cellOfStep(step, panel) ?? []);
      return {
        ...placeOf(turn),
        key: `${turn.id} ${live ? 'cell' : [turn.revision, ...named].join()}`,
        body: () =>
          live ? this.mirror(live.outputs) : new Widget({ node: drawStoredTurn(turn, panel) })
      };
    });
    for (const run of runs) {
      if (!memory.isCleared(run.turn ?? '')) {
        const { request: key, time, title: prompt, images } = run;
        const turn = memory.turn(run.turn ?? '');
        const place = turn && placeOf(turn);
        const note = RUN_NOTES[run.phase];
        const busy = run.phase === 'queued' || run.phase === 'running';
        items.push({ ...place, key, time, prompt, images, note, busy, body: () => run.area });
      }
    }
    if (running && !running.replay && !own.has(running.id)) {
      items.push({ ...this.runningItem(running), busy: true });
    } else if (!running && link.strayCard) {
      // A command such as /undo asks outside any turn.
      const card = link.strayCard;
      const prompt = 'An earlier command is waiting for your answer.';
      items.push({ key: card, time: Infinity, prompt, busy: true, body: () => this.alone(card) });
    }
    return items;
  }

  private runningItem(running: Running): Item {
    const { id, time, prompt, origin } = running;
    const card = this.conversation.link.state?.card ?? null;
    const { panel } = this.conversation;
    const cell = panel.content.widgets.find(({ model }) => model.id === origin);
    const area = (cell as Partial<CodeCell> | undefined)?.outputArea;
    const cleared = area && card && indexOfCard(area.model, card) < 0;
    if (!cleared && area?.future?.msg.header.msg_id === running.request) {
      return { key: `${id} cell`, time, prompt, origin, body: () => this.mirror(area.model) };
    }
    // Its outputs were cleared, or went to another tab or to this one before a reload.
    const body = () => this.alone(card);
    return { key: `${id} away ${card}`, time, prompt, origin, note: card ? '' : 'Working…', body };
  }

  /** A card without the outputs that came before it. */
  private alone(card: string | null): OutputArea {
    const data = { [WIDGET_VIEW]: { model_id: card, version_major: 2, version_minor: 0 } };
    const values = card ? [{ output_type: 'display_data', data, metadata: {} }] : [];
    return this.mirror(new OutputAreaModel({ trusted: true, values }));
  }

  private mirror(model: ICodeCellModel['outputs']): OutputArea {
    return new OutputArea({ model, rendermime: this.conversation.panel.content.rendermime });
  }
}

/** A sidebar turn links to the first cell that one of its scripts became. */
function placeOf({ id, time, prompt, origin, steps }: Turn): Omit<Item, 'key' | 'body'> {
  const made = origin === 'sidebar' ? steps.flatMap(step => step.cell ?? []) : undefined;
  return { turn: id, time, prompt, made, origin };
}

/** Whether the cell's outputs are still this turn's, tables and plots included, and no other's. */
function showsOnly(cell: ICodeCellModel, turn: Turn): boolean {
  const ids = new Set<string | undefined>();
  for (const { 'text/html': html } of bundles(cell.outputs)) {
    if (typeof html === 'string') {
      for (const match of html.matchAll(/name="undo" value="([\w-]+)"/g)) {
        ids.add(match[1]);
      }
    }
  }
  return ids.size === 1 && ids.has(turn.id);
}
