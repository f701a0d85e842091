import { stopIcon } from '@jupyterlab/ui-components';
import { Widget } from '@lumino/widgets';
import { button, element, iconButton, setText } from '../dom';
import { attachIcon, sendIcon } from '../icons';
import type { Conversation } from '../notebook/conversation';
import type { Completion, Image, Mode } from '../notebook/protocol';
import { Attachments } from './attachments';
import { Completer } from './completer';

const MODE_WORDS: Record<Mode, { label: string; placeholder: string }> = {
  normal: { label: 'Normal', placeholder: 'Ask, or say what to do. @ for names, / for commands' },
  discuss: { label: 'Discuss', placeholder: 'Ask about your data. Nothing will be changed' },
  plan: { label: 'Plan', placeholder: 'Describe a task, and get a plan to approve first' }
};

/** The input, with the controls that decide what a prompt may do. */
export class Composer extends Widget {
  enterSends = true;
  private conversation: Conversation | undefined;
  private usable = false;
  private readonly input = element('textarea', { rows: '2', 'aria-label': 'Prompt for the agent' });
  private readonly attachments = new Attachments(why => this.warn(why));
  private readonly hint = element('div', { class: 'ja-hint', role: 'status' });
  private readonly completer = new Completer(
    this.input,
    async text => (await this.conversation?.link.ask<Completion[]>('complete', { text })) ?? []
  );
  private readonly mode = button(
    '',
    { class: 'ja-mode' },
    () => this.conversation?.cycleMode(),
    true
  );
  private readonly agent = button(
    'Agent',
    {
      class: 'ja-agent-switch',
      role: 'switch',
      title: 'Switch off for short answers that use no earlier prompts, shell or web'
    },
    () => this.conversation?.set({ agent_mode: !this.conversation.link.state?.agent_mode })
  );
  private readonly stop = iconButton(stopIcon, 'Stop', 'ja-stop', () => this.conversation?.stop());
  private readonly send = iconButton(sendIcon, 'Send', 'ja-send', () => this.submit());
  /** How far back in the earlier prompts the arrow keys have gone. */
  private recalled = 0;
  /** A draft that made way for a command's text, and comes back once that is sent. */
  private setAside = '';

  /** `onSubmit` returns whether it took the prompt. */
  constructor(private readonly onSubmit: (text: string, images: () => Image[]) => boolean) {
    super();
    this.addClass('ja-composer');
    const { input, attachments } = this;
    const attach = iconButton(attachIcon, 'Attach images', 'ja-attach', () =>
      attachments.picker.click()
    );
    const controls = [this.mode, this.agent, attach, this.stop, this.send];
    this.node.append(
      this.completer.node,
      this.hint,
      attachments.node,
      input,
      element('div', { class: 'ja-controls' }, ...controls),
      attachments.picker
    );
    input.addEventListener('keydown', event => {
      // Safari ends a composition before its Enter arrives, and marks the key with 229 alone.
      if (!event.isComposing && event.keyCode !== 229 && this.handle(event)) {
        event.preventDefault();
        event.stopPropagation();
      }
    });
    input.addEventListener('input', () => this.keepDraft());
    input.addEventListener('paste', event => {
      // A spreadsheet offers a picture of the copied cells beside their text.
      const data = event.clipboardData;
      if (!data?.getData('text/plain') && attachments.add(data?.files)) {
        event.preventDefault();
      }
    });
    this.node.addEventListener('dragover', event => event.preventDefault());
    this.node.addEventListener('drop', event => {
      if (attachments.add(event.dataTransfer?.files)) {
        event.preventDefault();
      }
    });
  }

  refresh(conversation: Conversation | undefined, usable: boolean): void {
    if (conversation !== this.conversation) {
      this.input.value = this.setAside || this.input.value;
      this.keepDraft();
      this.conversation = conversation;
      this.write(conversation?.draft ?? '');
      this.attachments.showThoseOf(conversation ?? this);
      this.setAside = '';
    }
    const state = conversation?.link.state;
    const mode = state?.mode ?? 'normal';
    const { label, placeholder } = MODE_WORDS[mode];
    this.usable = usable;
    this.node.dataset.mode = mode;
    this.input.placeholder = placeholder;
    this.input.disabled = !conversation;
    setText(this.mode, label);
    this.mode.title = `Mode: ${label}. Click, or press Shift+Tab in the prompt box, to change it`;
    this.mode.setAttribute('aria-label', `Mode: ${label}`);
    this.agent.setAttribute('aria-checked', `${state?.agent_mode ?? true}`);
    this.mode.disabled = this.agent.disabled = !state;
    this.send.disabled = !usable;
    this.stop.hidden = !conversation?.working;
  }

  focus(text?: string): void {
    this.input.focus();
    if (text !== undefined) {
      const draft = this.input.value.trim();
      this.setAside ||= draft === text.trim() ? '' : draft;
      this.write(text);
      this.input.dispatchEvent(new Event('input'));
      this.warn(this.setAside && 'Your draft comes back once you have sent this.');
    }
  }

  /** Here and not in a notification, which would cover this very input. */
  warn(text: string): void {
    this.hint.textContent = text;
  }

  private keepDraft(): void {
    this.warn('');
    if (this.conversation) {
      this.conversation.draft = this.input.value;
    }
    this.recalled = 0;
    this.grow();
  }

  private write(text: string): void {
    this.input.value = text;
    this.completer.close();
    this.grow();
  }

  private grow(): void {
    this.input.style.height = '';
    if (this.input.value && this.input.scrollHeight) {
      this.input.style.height = `${this.input.scrollHeight}px`;
    }
  }

  private handle(event: KeyboardEvent): boolean {
    const { key, shiftKey } = event;
    const { value, selectionStart } = this.input;
    if (this.completer.handle(event)) {
      return true;
    }
    if (key === 'Enter' && (event.ctrlKey || event.metaKey || (this.enterSends && !shiftKey))) {
      this.submit();
    } else if (key === 'Tab' && shiftKey && !this.mode.disabled) {
      this.conversation?.cycleMode();
    } else if (key === 'Escape') {
      // Shift+Tab is taken, so this is the keyboard's way back to the conversation.
      const above = '.ja-transcript:not(.lm-mod-hidden), .ja-suggestions button';
      this.parent?.node.querySelector<HTMLElement>(above)?.focus();
    } else if (key === 'ArrowUp' && !shiftKey && (this.recalled || selectionStart === 0)) {
      return this.recall(1);
    } else if (key === 'ArrowDown' && this.recalled && selectionStart === value.length) {
      return this.recall(-1);
    } else {
      return false;
    }
    return true;
  }

  private recall(step: number): boolean {
    if (!this.conversation) {
      return false;
    }
    const { memory, runs, draft } = this.conversation;
    const typed = runs.filter(run => run.title === run.prompt);
    const newestFirst = [...memory.turns, ...typed].sort((a, b) => b.time - a.time);
    const prompts = [draft, ...new Set(newestFirst.map(({ prompt }) => prompt))];
    const prompt = prompts[this.recalled + step];
    if (prompt !== undefined) {
      this.recalled += step;
      this.write(prompt);
    }
    return prompt !== undefined;
  }

  private submit(): void {
    // Users type %agent here out of habit, or copy it from a hint.
    const text = this.input.value.trim().replace(/^%%?agent\s+/, '');
    if (text && this.usable && this.onSubmit(text, () => this.attachments.take())) {
      this.write(this.setAside);
      this.setAside = '';
      this.keepDraft();
    }
  }
}
