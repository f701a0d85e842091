import type { NotebookPanel } from '@jupyterlab/notebook';
import { OutputArea, OutputAreaModel } from '@jupyterlab/outputarea';
import { Signal } from '@lumino/signaling';
import { Link } from './link';
import { Marks } from './marks';
import { Memory } from './memory';
import { type Image, MODES, type State } from './protocol';

/** A prompt or command sent from this page's sidebar, with all that it displayed. */
export interface Run {
  request: string;
  prompt: string;
  /** What the transcript shows: the prompt, or the words for the button that sent it. */
  title: string;
  images: Image[];
  area: OutputArea;
  /** On the kernel's clock, like a turn's. */
  time: number;
  turn: string | null;
  phase: 'queued' | 'running' | 'done' | 'lost';
}

export const RUN_NOTES: Record<Run['phase'], string> = {
  queued: 'Waiting for the kernel…',
  running: '',
  done: '',
  lost: 'This prompt was cancelled by a failed cell, an interrupt or a restart. It may have run in part, so check your data before you send it again.'
};

const draftKeyOf = (panel: NotebookPanel) => `jupyter-agent:draft:${panel.context.path}`;

function withTabStorage(use: (storage: Storage) => void): void {
  try {
    use(window.sessionStorage);
  } catch {
    // It is full or switched off. The draft then lasts as long as the page.
  }
}

/** One notebook's conversation. It keeps running while the sidebar shows another notebook. */
export class Conversation {
  readonly changed = new Signal<this, void>(this);
  readonly memory: Memory;
  readonly link: Link;
  readonly marks: Marks;
  readonly runs: Run[] = [];
  private unsent = '';
  private draftKey = '';

  constructor(readonly panel: NotebookPanel) {
    this.memory = new Memory(panel.context.model);
    this.link = new Link(panel, this.memory);
    this.marks = new Marks(panel, this.link, this.memory);
    this.restoreDraft();
    panel.context.pathChanged.connect(() => (this.draft = this.unsent), this);
    const relay = () => this.changed.emit();
    this.marks.changed.connect(relay, this);
    this.memory.changed.connect(relay, this);
    panel.context.pathChanged.connect(relay, this);
    panel.context.model.contentChanged.connect(relay, this);
    this.link.changed.connect(() => {
      const running = this.link.state?.running;
      const run = this.runs.find(({ request }) => request === running?.request);
      if (run && running) {
        Object.assign(run, { turn: running.id, time: running.time });
      }
      this.changed.emit();
    });
    this.link.summoned.connect((_, { command, title }) => {
      if (!this.runs.some(run => run.prompt === command && run.phase === 'queued')) {
        this.submit(command, [], title);
      }
    });
    panel.disposed.connect(() => {
      this.runs.forEach(run => run.area.dispose());
      [this, this.link, this.memory, this.marks].forEach(owner => Signal.clearData(owner));
    });
  }

  /** What is typed in the prompt box. The browser tab keeps it, so that it outlives a reload. */
  get draft(): string {
    return this.unsent;
  }

  set draft(text: string) {
    this.unsent = text;
    withTabStorage(storage => {
      storage.removeItem(this.draftKey);
      this.draftKey = draftKeyOf(this.panel);
      void (text && storage.setItem(this.draftKey, text));
    });
  }

  private restoreDraft(): void {
    this.draftKey = draftKeyOf(this.panel);
    withTabStorage(storage => (this.unsent = storage.getItem(this.draftKey) ?? ''));
  }

  /** Whether Stop would stop the agent, and not one of the user's cells. */
  get working(): boolean {
    const { running, card } = this.link.state ?? {};
    return Boolean(running ?? card) || this.runs.some(run => run.phase === 'running');
  }

  submit(prompt: string, images: Image[], title = prompt): boolean {
    const future = this.link.submit({ text: prompt, images });
    if (!future) {
      return false;
    }
    const area = new OutputArea({
      model: new OutputAreaModel({ trusted: true }),
      rendermime: this.panel.content.rendermime
    });
    const earlier = [...this.memory.turns, ...this.runs, this.link.state?.running ?? { time: 0 }];
    const time = earlier.reduce((latest, { time }) => Math.max(latest, time), 0) + 0.01;
    const request = future.msg.header.msg_id;
    const run: Run = { request, prompt, title, images, area, time, turn: null, phase: 'queued' };
    const enter = (phase: Run['phase']) => {
      run.phase = phase;
      this.changed.emit();
    };
    area.future = future;
    future.registerMessageHook(message => {
      if (message.header.msg_type === 'execute_input') {
        enter('running');
      }
      return true;
    });
    future.done.then(
      () => enter(run.phase === 'running' ? 'done' : 'lost'),
      () => enter('lost')
    );
    this.runs.push(run);
    this.changed.emit();
    return true;
  }

  /** Whether this very prompt or command is under way, so that a second click can be ignored. */
  isPending(prompt: string): boolean {
    return this.runs.some(
      run => run.prompt === prompt && ['queued', 'running'].includes(run.phase)
    );
  }

  /** Has the kernel forget every turn, and then drops what this page shows of them. */
  clear(): void {
    if (this.isPending('/clear') || !this.submit('/clear', [], 'New conversation')) {
      return;
    }
    const earlier = [...this.runs];
    const drop = () => {
      this.runs.splice(0, earlier.length);
      this.changed.emit();
      // After the transcript has let go of them.
      requestAnimationFrame(() => earlier.forEach(run => run.area.dispose()));
    };
    earlier.at(-1)!.area.future.done.then(
      ({ content }) => content.status === 'ok' && drop(),
      () => undefined
    );
  }

  stop(): void {
    void this.link.kernel?.interrupt();
  }

  cycleMode(): void {
    const mode = MODES[(MODES.indexOf(this.link.state?.mode ?? 'normal') + 1) % MODES.length];
    this.set({ mode });
  }

  /** Shown at once: a busy kernel takes the change before whatever is sent to it next. */
  set(change: Partial<Pick<State, 'mode' | 'agent_mode'>>): void {
    if (this.link.state) {
      Object.assign(this.link.state, change);
      this.link.send('set', change);
      this.changed.emit();
    }
  }
}
