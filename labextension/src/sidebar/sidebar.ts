import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog, showDialog } from '@jupyterlab/apputils';
import { NotebookActions } from '@jupyterlab/notebook';
import { addIcon } from '@jupyterlab/ui-components';
import { Signal } from '@lumino/signaling';
import { Panel, Widget } from '@lumino/widgets';
import { CompletionSwitch } from '../completion/switch';
import { button, element, iconButton, setText } from '../dom';
import { agentIcon } from '../icons';
import type { Conversation } from '../notebook/conversation';
import type { Conversations } from '../notebook/conversations';
import type { Image } from '../notebook/protocol';
import { Composer } from './composer';
import { type Notice, kernelNotice } from './kernelNotice';
import { ModelPicker } from './modelPicker';
import { keepToastsBeside } from './toasts';
import { Transcript } from './transcript';
import { describeUsage } from './usage';

// Completions and short cells make the kernel busy for a moment, which is not worth a notice.
const BUSY_AFTER = 800;

/** Shows the active notebook's conversation. While hidden it draws nothing and asks nothing. */
export class Sidebar extends Panel {
  turnsShown = 20;
  readonly composer = new Composer((text, images) => this.submit(text, images));
  private conversation: Conversation | undefined;
  private transcript: Transcript | undefined;
  private readonly name = element('span', { class: 'ja-notebook-name' });
  private readonly suggestions = element('div', { class: 'ja-suggestions' });
  private readonly welcome = new Widget({
    node: element(
      'div',
      { class: 'ja-welcome' },
      agentIcon.element({ tag: 'span', width: '36px' }),
      element('h3', {}, 'Ask about this notebook'),
      element('p', {}, 'The agent sees your variables and cells, and asks before it changes them.'),
      this.suggestions
    )
  });
  private readonly notice = element('div', { class: 'ja-kernel-notice', role: 'status' });
  private readonly spoken = element('div', { class: 'ja-spoken', 'aria-live': 'polite' });
  private readonly models = new ModelPicker(name => void this.ask(`/model ${name}`));
  private readonly fresh = iconButton(
    addIcon,
    'New conversation',
    'ja-new',
    () => void this.startAfresh()
  );
  private readonly completion = new CompletionSwitch();
  private readonly usage = element('span', {
    class: 'ja-usage',
    title: 'Used in this conversation'
  });
  private busySince = 0;
  private suggested = false;
  private lastRunning = '';
  private revealedFor = '';

  constructor(
    private readonly conversations: Conversations,
    private readonly app: JupyterFrontEnd
  ) {
    super();
    this.id = 'jupyter-agent-sidebar';
    this.addClass('ja-sidebar');
    this.title.icon = agentIcon;
    this.title.caption = 'Agent';
    this.node.setAttribute('role', 'region');
    this.node.setAttribute('aria-label', 'Agent');
    const header = element(
      'header',
      {},
      element('h2', {}, 'Agent'),
      this.name,
      this.fresh,
      this.spoken
    );
    const footer = element('footer', {}, this.models.node, this.completion.node, this.usage);
    // They are not the page's own banner and footer.
    [header, footer].forEach(node => node.setAttribute('role', 'none'));
    const part = (node: HTMLElement) => new Widget({ node });
    for (const widget of [
      part(header),
      this.welcome,
      part(this.notice),
      this.composer,
      part(footer)
    ]) {
      this.addWidget(widget);
    }
    keepToastsBeside(this.node);
    conversations.added.connect((_, { link }) => link.changed.connect(this.revealStrayCard, this));
    conversations.currentChanged.connect(this.revealStrayCard, this);
    conversations.currentChanged.connect(this.update, this);
    NotebookActions.executed.connect(() => {
      this.suggested = false;
      this.update();
    }, this);
  }

  /** Draws at once, where the next animation frame would be too late. */
  reveal(): void {
    const { shell } = this.app;
    if (!this.isVisible) {
      // Notebook 7 keeps its side panels collapsed until it is told otherwise.
      (shell as { expandRight?(id: string): void }).expandRight?.(this.id);
      shell.activateById(this.id);
    }
    this.refresh();
  }

  /** Send a prompt or command as if it had been typed. */
  async ask(text: string, title?: string): Promise<void> {
    this.reveal();
    const conversation = this.conversations.current;
    await conversation?.link.attach();
    if (conversation?.isPending(text)) {
      return;
    }
    if (conversation && kernelNotice(conversation, this.app.commands).usable) {
      this.send(conversation, text, [], title);
    } else {
      this.composer.focus(text);
    }
  }

  /** The turns are also what lets `%agent` cells run without a model, so this asks first. */
  async startAfresh(): Promise<void> {
    this.reveal();
    const conversation = this.conversations.current;
    const count = conversation?.memory.turns.length;
    const question = {
      title: 'Start a new conversation?',
      body:
        `This removes ${count === 1 ? 'the prompt and its answer' : `all ${count} prompts and their answers`} ` +
        'from the saved conversation, and cannot be undone. Variables and cells stay. An %agent ' +
        'cell asks the model again when you next run it. To keep a copy, send /export first.',
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: 'Remove and start again' })],
      defaultButton: 0
    };
    if (!count || (await showDialog(question)).button.accept) {
      conversation?.clear();
      this.composer.focus();
    }
  }

  private refresh(): void {
    if (this.conversation !== this.conversations.current) {
      this.switchTo(this.conversations.current);
    }
    const { conversation } = this;
    const notice = kernelNotice(conversation, this.app.commands);
    if (notice.usable) {
      void conversation?.link.attach();
    }
    setText(this.name, conversation?.panel.title.label ?? '');
    this.transcript?.refresh();
    const empty = this.transcript?.isEmpty ?? true;
    this.transcript?.setHidden(empty);
    this.welcome.setHidden(!empty);
    this.fresh.disabled = empty || !notice.usable || Boolean(conversation?.working);
    this.composer.refresh(conversation, notice.usable);
    this.drawNotice(notice);
    this.completion.refresh(conversation?.link);
    this.drawFooter();
    this.announce();
    this.suggested &&= Boolean(conversation?.link.state);
    if (empty && !this.suggested) {
      void this.suggest();
    }
  }

  protected onUpdateRequest(): void {
    if (this.isVisible) {
      this.refresh();
    }
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onAfterAttach(): void {
    this.update();
  }

  /** With its card nowhere in sight the kernel would seem stuck. */
  private revealStrayCard(): void {
    const card = this.conversations.current?.link.strayCard;
    if (card && card !== this.revealedFor) {
      this.revealedFor = card;
      this.reveal();
    }
  }

  private switchTo(conversation: Conversation | undefined): void {
    const old = this.conversation;
    if (old) {
      Signal.disconnectBetween(old, this);
    }
    this.transcript?.dispose();
    this.conversation = conversation;
    this.transcript = conversation && new Transcript(conversation, this.turnsShown);
    this.suggested = false;
    this.lastRunning = '';
    if (conversation && this.transcript) {
      this.insertWidget(1, this.transcript);
      conversation.changed.connect(this.update, this);
    }
  }

  private submit(text: string, images: () => Image[]): boolean {
    const { conversation } = this;
    if (!conversation) {
      return false;
    }
    // Only for a card that is on the screen: sent earlier, it would answer one not yet seen.
    const card = conversation.link.state?.card;
    if (card && [this, conversation.panel].some(({ node }) => node.querySelector('.ja-card'))) {
      void conversation.link.ask<boolean>('typed', { text, card }).then(taken => {
        if (!taken) {
          this.composer.focus(text);
          this.composer.warn('The agent is waiting for your answer. Use one of its buttons first.');
        }
      });
      return true;
    }
    return this.send(conversation, text, images());
  }

  private send(conversation: Conversation, text: string, images: Image[], title?: string): boolean {
    const sent = conversation.submit(text, images, title);
    this.refresh();
    this.transcript?.showEnd();
    return sent;
  }

  private drawNotice({ text, usable, remedy }: Notice): void {
    const busy = usable && Boolean(text);
    if (busy && !this.busySince) {
      window.setTimeout(() => this.update(), BUSY_AFTER + 50);
    }
    this.busySince = busy ? this.busySince || Date.now() : 0;
    const quiet = !text || (busy && Date.now() - this.busySince < BUSY_AFTER);
    const shown = quiet ? (this.conversation?.memory.problem ?? '') : text;
    if (this.notice.dataset.text !== shown) {
      this.notice.dataset.text = shown;
      this.notice.replaceChildren(...(shown ? [shown] : []));
      if (remedy && !quiet) {
        this.notice.append(button(remedy.label, {}, () => void remedy.act()));
      }
    }
  }

  private drawFooter(): void {
    const state = this.conversation?.link.state;
    this.models.draw(state);
    const running = state?.running?.replay ? null : state?.running;
    const turns = this.conversation?.memory.turns.filter(({ id }) => id !== running?.id) ?? [];
    setText(this.usage, describeUsage([...turns.map(turn => turn.usage), running?.usage]));
  }

  /** A screen reader hears the beginning, any card and the answer, and not every token. */
  private announce(): void {
    const { running, card } = this.conversation?.link.state ?? {};
    const ended = this.conversation?.memory.turn(this.lastRunning);
    const doing = card ? 'The agent is waiting for your answer.' : 'The agent is working.';
    const text = running || card ? doing : ended?.answer || ended?.reason || '';
    this.lastRunning = running?.id ?? this.lastRunning;
    setText(this.spoken, text);
  }

  private async suggest(): Promise<void> {
    const { conversation } = this;
    if (!conversation?.link.state) {
      return this.suggestions.replaceChildren();
    }
    this.suggested = true;
    const prompts = (await conversation.link.ask<string[]>('suggest')) ?? [];
    if (conversation === this.conversation) {
      this.suggestions.replaceChildren(
        ...prompts.map(prompt => button(prompt, {}, () => void this.ask(prompt)))
      );
    }
  }
}
