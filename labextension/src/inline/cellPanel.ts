import type { JupyterFrontEnd } from '@jupyterlab/application';
import { type Cell, MarkdownCell } from '@jupyterlab/cells';
import type { CodeMirrorEditor } from '@jupyterlab/codemirror';
import { OutputArea } from '@jupyterlab/outputarea';
import { closeIcon, stopIcon } from '@jupyterlab/ui-components';
import { Panel, type PanelLayout, Widget } from '@lumino/widgets';
import { button, element, iconButton, setText } from '../dom';
import { nameOfCell } from '../notebook/cells';
import { type Conversation, RUN_NOTES, type Run } from '../notebook/conversation';
import type { Proposal } from '../notebook/protocol';
import { kernelNotice } from '../sidebar/kernelNotice';
import { showDiff } from './diff';

const CHANGED =
  'You edited this cell after the agent proposed a change. Reject the change, and ask again.';

/**
 * Beneath a cell's editor: a one-line prompt, what came of it, and the answers to a proposal.
 * Above or below the whole cell: a proposed new cell, with the same answers.
 */
export class CellPanel extends Panel {
  private readonly input = element('input', { 'aria-label': 'What to change in this cell' });
  private readonly stop = iconButton(stopIcon, 'Stop', '', () => this.conversation.stop());
  private readonly dismiss = iconButton(closeIcon, 'Close', '', () => this.leave(true));
  private readonly line = element('div', { class: 'ja-line' }, this.input, this.stop, this.dismiss);
  private readonly accept = this.choice('Accept', 'Enter', 'once');
  private readonly andRun = this.choice('Accept and run', 'Shift+Enter', 'run');
  private readonly reject = this.choice('Reject', 'Esc', 'deny');
  private readonly review = element(
    'div',
    { class: 'ja-review', role: 'group' },
    ...[this.accept, this.andRun, this.reject]
  );
  private readonly note = element('div', { class: 'ja-inline-note', role: 'status' });
  private readonly newCell = element('pre', { class: 'ja-new-cell', hidden: '' });
  private outputs: OutputArea | undefined;
  private run: Run | undefined;
  private proposal: Proposal | null = null;
  private drawn = '';
  private problem = '';
  private wasRendered = false;
  private cameFrom: HTMLElement | null = null;

  constructor(
    readonly cell: Cell,
    readonly place: Proposal['place'],
    private readonly conversation: Conversation,
    private readonly commands: JupyterFrontEnd['commands']
  ) {
    super();
    this.addClass('ja-inline');
    // Or the notebook would take the letters for its own shortcuts.
    this.node.setAttribute('data-lm-suppress-shortcuts', 'true');
    this.line.hidden = true;
    const parts = [this.newCell, this.line, this.note, this.review];
    this.addWidget(new Widget({ node: element('div', {}, ...parts) }));
    const layout = cell.layout as PanelLayout;
    const editor = layout.widgets.findIndex(part => part.hasClass('jp-Cell-inputWrapper'));
    layout.insertWidget({ above: 0, in: editor + 1, below: layout.widgets.length }[place], this);
    this.node.addEventListener('keydown', event => {
      const composing = event.isComposing || event.keyCode === 229;
      if (!composing && !this.outputs?.node.contains(event.target as Node) && this.handle(event)) {
        event.preventDefault();
        event.stopPropagation();
      }
    });
    this.node.addEventListener('focusin', ({ relatedTarget }) => {
      if (!this.node.contains(relatedTarget as Node)) {
        this.cameFrom = relatedTarget as HTMLElement | null;
      }
    });
  }

  get working(): boolean {
    return this.run?.phase === 'queued' || this.run?.phase === 'running';
  }

  prompt(): void {
    this.line.hidden = false;
    this.draw(this.proposal);
    this.input.focus();
  }

  /** Draws the waiting card's proposal for this cell, or the lack of one. */
  draw(proposal: Proposal | null): void {
    const arrives = proposal !== null && this.proposal === null;
    this.proposal = proposal;
    const isNew = this.place !== 'in';
    const fits =
      proposal !== null && (isNew || proposal.before === this.cell.model.sharedModel.getSource());
    if (isNew) {
      this.drawNewCell(proposal?.diff ?? []);
    } else {
      this.drawDiff(fits ? proposal.diff : []);
    }
    if (!proposal && this.line.hidden) {
      return this.leave(true);
    }
    this.review.hidden = !proposal;
    this.review.setAttribute('aria-label', proposal?.title ?? '');
    this.accept.disabled = this.andRun.disabled = !fits;
    this.andRun.hidden = !proposal?.runs;
    const deletes = proposal?.diff.every(line => line.startsWith('-'));
    const what = isNew ? proposal?.title : deletes ? 'This deletes the cell.' : '';
    const notes = fits ? [what, ...proposal.notes] : [CHANGED];
    const state = this.problem || (this.run ? RUN_NOTES[this.run.phase] : '');
    setText(this.note, proposal ? notes.join(' ').trim() : state);
    this.input.placeholder = proposal
      ? 'Enter accepts. Or say what to do differently'
      : this.working
        ? `The agent is ${this.conversation.link.state?.card ? 'waiting for you' : 'working'}…`
        : 'Say what to change in this cell';
    this.stop.hidden = this.run?.phase !== 'running';
    this.dismiss.hidden = this.working;
    // They hold the proposal's card, which would ask the same question twice.
    const doubles = Boolean(proposal ?? (this.working && this.conversation.link.proposal));
    this.outputs?.setHidden(doubles || this.conversation.memory.isCleared(this.run?.turn ?? ''));
    this.node.setAttribute('aria-busy', `${this.working}`);
    const { activeElement } = document;
    if (arrives && activeElement?.matches('.ja-fix') && this.cell.node.contains(activeElement)) {
      this.accept.focus();
    }
  }

  /** Gives the focus back, if it is here. */
  leave(close = false): void {
    if (this.node.contains(document.activeElement)) {
      const outside = this.cameFrom?.isConnected && !this.cameFrom.closest('.ja-card');
      (outside ? this.cameFrom : this.cell.node)?.focus({ preventScroll: true });
    }
    if (close && !this.proposal && !this.working) {
      this.dispose();
    }
  }

  private choice(label: string, key: string, answer: string): HTMLButtonElement {
    return button(label, { title: key }, () => this.answer(answer));
  }

  private answer(text: string, stay = false): void {
    const { link } = this.conversation;
    void link.ask('typed', { text, card: link.state?.card });
    if (!stay) {
      this.leave();
    }
  }

  private drawNewCell(diff: string[]): void {
    this.newCell.hidden = !diff.length;
    setText(this.newCell, diff.map(line => line.slice(1)).join('\n'));
  }

  private drawDiff(diff: string[]): void {
    const { cell } = this;
    const view = (cell.editor as CodeMirrorEditor | null)?.editor;
    if (!view || this.drawn === diff.join('\n')) {
      return;
    }
    this.drawn = diff.join('\n');
    if (diff.length) {
      cell.inputHidden = false;
    }
    if (cell instanceof MarkdownCell) {
      [cell.rendered, this.wasRendered] = diff.length
        ? [false, cell.rendered || this.wasRendered]
        : [this.wasRendered, false];
    }
    showDiff(view, diff);
  }

  private handle({ key, shiftKey, repeat, target }: KeyboardEvent): boolean {
    const text = this.input.value.trim();
    if (key === 'Escape') {
      if (this.proposal) {
        this.reject.click();
      } else {
        this.leave(true);
      }
    } else if (key !== 'Enter' || !(target === this.input || shiftKey || repeat)) {
      return false;
    } else if (repeat) {
      // A key that is still held down must not accept what the user has yet to read.
    } else if (this.proposal && text) {
      this.answer(`deny ${text}`, true);
      this.input.value = '';
    } else if (this.proposal) {
      (shiftKey && this.proposal.runs ? this.andRun : this.accept).click();
    } else if (text) {
      this.submit(text);
    }
    return true;
  }

  private submit(text: string): void {
    const { conversation, cell } = this;
    void conversation.link.attach();
    const notice = kernelNotice(conversation, this.commands);
    this.problem = notice.usable ? '' : notice.text;
    const name = nameOfCell(conversation.panel, cell.model);
    const prompt = text.startsWith('/') ? text : `Edit ${name}${this.selectedLines()}: ${text}`;
    if (!this.problem && !this.working && conversation.submit(prompt, [])) {
      this.run = conversation.runs.at(-1)!;
      this.input.value = '';
      // The box for an API key or a typed answer appears only in the sidebar.
      this.run.area.inputRequested.connect(() => void this.commands.execute('jupyter-agent:open'));
      this.outputs?.dispose();
      const { model, rendermime } = this.run.area;
      this.outputs = new OutputArea({ model, rendermime });
      this.outputs.addClass('ja-exchange');
      this.addWidget(this.outputs);
    }
    this.draw(this.proposal);
  }

  private selectedLines(): string {
    const state = (this.cell.editor as CodeMirrorEditor | null)?.editor.state;
    if (!state || state.selection.main.empty) {
      return '';
    }
    const { from, to } = state.selection.main;
    const [first, last] = [from, to - 1].map(place => state.doc.lineAt(place).number);
    return first === last ? `, line ${first}` : `, lines ${first} to ${last}`;
  }
}
