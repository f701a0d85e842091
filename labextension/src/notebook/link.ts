import type { NotebookPanel } from '@jupyterlab/notebook';
import { type Kernel, KernelMessage } from '@jupyterlab/services';
import { type JSONObject, UUID } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';
import manifest from '../../package.json';
import { Editor } from './editor';
import type { Memory } from './memory';
import {
  CHANNEL,
  type FromKernel,
  type Outdated,
  type Proposal,
  type Reminder,
  type State,
  type Summons
} from './protocol';
import { VERSION, isEntry, isStored } from './record';

const SIDEBAR = '__import__("jupyter_agent.ui.sidebar", fromlist=["_"])';
// A websocket message over 10 MiB closes the connection, so a history goes in parts.
const TURNS_A_MESSAGE = 100;
const LARGEST_MESSAGE = 9_000_000;

/**
 * The page's end of the link to one notebook's kernel.
 *
 * The page only marks each execute request. The kernel opens the comm when the agent is first
 * used, so a notebook that never uses it costs its kernel nothing.
 */
export class Link {
  readonly changed = new Signal<this, void>(this);
  readonly fileChanged = new Signal<this, string>(this);
  readonly reminded = new Signal<this, Reminder[]>(this);
  readonly summoned = new Signal<this, Summons>(this);
  /** The page has found a kernel in which the agent is already at work. */
  readonly rejoined = new Signal<this, void>(this);
  readonly marked = new Signal<this, Outdated & { serial: number }>(this);
  state: State | null = null;
  language = '';
  /** Why the kernel could not load the package. */
  failure: { ename: string; evalue: string } | null = null;
  /** The cell whose next execution asks the model again. */
  freshCell: string | null = null;

  private readonly page = UUID.uuid4();
  private readonly waiting = new Map<string, (value: unknown) => void>();
  private readonly editor: Editor;
  private adopted: Kernel.IKernelConnection | null = null;
  private served = '';
  private open = false;
  private attached: Promise<void> | null = null;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly memory: Memory
  ) {
    this.editor = new Editor(panel);
    const session = panel.sessionContext;
    session.kernelChanged.connect(this.adoptKernel, this);
    session.iopubMessage.connect(this.receive, this);
    session.statusChanged.connect(this.followStatus, this);
    session.connectionStatusChanged.connect((_, status) => {
      if (status === 'connected') {
        this.rejoin();
      }
      this.changed.emit();
    }, this);
    memory.reloaded.connect(this.greet, this);
    memory.edited.connect((_, { added, forgotten }) => {
      this.send('forget', { ids: forgotten });
      this.sendTurns(added, memory.toJSON());
    }, this);
    this.adoptKernel();
  }

  get kernel(): Kernel.IKernelConnection | null {
    return this.panel.sessionContext.session?.kernel ?? null;
  }

  /** The waiting card, if this page asked for it. */
  get ownCard(): string | null {
    return this.state?.page === this.page ? this.state.card : null;
  }

  /** The waiting card, if another tab asked for it, or this tab did before it was reloaded. */
  get strayCard(): string | null {
    return this.ownCard || this.panel.model?.collaborative ? null : (this.state?.card ?? null);
  }

  /** The change to a cell that waits for this user's answer. */
  get proposal(): Proposal | null {
    return ((this.ownCard ?? this.strayCard) && this.state?.proposal) || null;
  }

  /** Load the agent in the kernel, for a sidebar that the user has opened. */
  attach(): Promise<void> {
    const { kernel } = this;
    if (!kernel || this.language !== 'python' || kernel.status === 'dead') {
      return Promise.resolve();
    }
    // As a user expression, a failure does not become the kernel's last error for %debug.
    this.attached ??= kernel
      .requestExecute({ code: '', silent: true, user_expressions: { it: `${SIDEBAR}.attach()` } })
      .done.then(({ content }) => {
        if (content.status !== 'ok') {
          this.attached = null; // It was queued behind a cell that failed.
          return;
        }
        const result = content.user_expressions.it as Record<'status' | 'ename' | 'evalue', string>;
        this.failure = result.status === 'error' ? result : null;
        this.changed.emit();
      })
      .catch(() => undefined); // The kernel went away, which `followStatus` reports.
    return this.attached;
  }

  retry(): Promise<void> {
    this.attached = null;
    return this.attach();
  }

  /** Run a prompt or command. It takes no prompt number, and queued cells survive its failure. */
  submit(request: object) {
    return this.kernel?.requestExecute(
      { code: `${SIDEBAR}.run()`, store_history: false, stop_on_error: false },
      false,
      { deletedCells: [], [CHANNEL]: request as JSONObject }
    );
  }

  send(type: string, fields: object = {}): void {
    const { kernel } = this;
    if (kernel && this.open && kernel.status !== 'dead') {
      // Not through a comm object: only one connection to a kernel may have those, and a comm
      // on a subshell would not reach a kernel that is blocked waiting for our reply.
      const data = { ...fields, ...this.address, type };
      kernel.sendShellMessage(
        KernelMessage.createMessage<KernelMessage.ICommMsgMsg<'shell'>>({
          msgType: 'comm_msg',
          channel: 'shell',
          session: kernel.clientId,
          username: kernel.username,
          content: { comm_id: CHANNEL, data }
        })
      );
    }
  }

  /** Resolves to null if there is no kernel to answer. */
  async ask<Value>(type: string, fields: object = {}): Promise<Value | null> {
    // Attaching waits behind a running cell, which may itself be waiting for this message.
    if (!this.state?.card) {
      await this.attach();
    }
    if (!this.open) {
      return null;
    }
    const id = UUID.uuid4();
    const answer = new Promise(resolve => this.waiting.set(id, resolve));
    this.send(type, { ...fields, id });
    return (await answer) as Value | null;
  }

  private get address(): { page: string; notebook: string } {
    return { page: this.page, notebook: this.panel.sessionContext.session?.id ?? '' };
  }

  private adoptKernel(): void {
    this.reset();
    this.language = '';
    const { kernel } = this;
    if (!kernel) {
      return;
    }
    // A restart announces the same connection again.
    if (kernel !== this.adopted) {
      this.markRequests(kernel);
    }
    void kernel.info.then(info => {
      if (!this.panel.isDisposed && kernel === this.kernel) {
        this.language = info.language_info.name;
        this.changed.emit();
        this.rejoin();
      }
    });
  }

  private markRequests(kernel: Kernel.IKernelConnection): void {
    this.adopted = kernel;
    kernel.registerCommTarget(CHANNEL, () => undefined);
    const requestExecute = kernel.requestExecute.bind(kernel);
    kernel.requestExecute = (content, disposeOnDone, metadata = {}) => {
      const fresh = metadata.cellId === this.freshCell;
      this.freshCell = fresh ? null : this.freshCell;
      const own = content.code.startsWith(SIDEBAR) ? (metadata[CHANNEL] as JSONObject) : {};
      const file = this.panel.context.localPath;
      const marker = { ...own, ...this.address, fresh, file, version: manifest.version };
      return requestExecute(content, disposeOnDone, { ...metadata, [CHANNEL]: marker });
    };
  }

  /** After a reload or a lost connection, the kernel may hold turns that this page has missed. */
  private rejoin(): void {
    if (this.language === 'python') {
      this.kernel?.requestCommInfo({ target_name: CHANNEL }).then(
        ({ content }) => {
          if (content.status === 'ok' && CHANNEL in content.comms) {
            this.open = true;
            this.greet();
            this.rejoined.emit();
          }
        },
        () => undefined
      );
    }
  }

  private followStatus(_: unknown, status: KernelMessage.Status): void {
    if (['restarting', 'autorestarting', 'dead', 'starting'].includes(status)) {
      this.reset();
    }
    this.changed.emit();
  }

  private reset(): void {
    this.state = this.failure = this.attached = null;
    this.open = false;
    this.waiting.forEach(resolve => resolve(null));
    this.waiting.clear();
    this.changed.emit();
  }

  private sendTurns(turns: unknown[], stored: unknown): void {
    const share = isStored(stored) ? stored.share : undefined;
    for (let start = 0; start === 0 || start < turns.length; start += TURNS_A_MESSAGE) {
      const part = turns.slice(start, start + TURNS_A_MESSAGE);
      this.send('turns', { history: { share, turns: part, version: VERSION } });
    }
  }

  private greet(): void {
    const stored = this.memory.toJSON();
    if (isStored(stored)) {
      this.sendTurns(stored.turns, stored);
    } else {
      const { version, share } = stored as { version?: unknown; share?: unknown };
      this.send('turns', { history: { version: version ?? null, share } });
    }
    this.send('hello', holdings(stored));
  }

  private receive(_: unknown, message: KernelMessage.IMessage): void {
    const content = message.content as { comm_id?: string; data?: unknown };
    if (message.header.msg_type !== 'comm_msg' || content.comm_id !== CHANNEL) {
      return;
    }
    const data = content.data as FromKernel;
    if (data.notebook !== this.address.notebook) {
      return; // Another notebook shares this kernel.
    }
    this.open = true;
    switch (data.type) {
      case 'state':
        this.state = data.state;
        this.failure = null;
        return this.changed.emit();
      case 'turns':
        this.memory.merge(data.history);
        return this.send('ack', holdings(data.history));
      case 'marks':
        return this.marked.emit(data);
      case 'file':
        return this.fileChanged.emit(data.name);
      case 'reminders':
        return this.reminded.emit(data.reminders);
      case 'summon':
        return (data.page ?? this.page) === this.page ? this.summoned.emit(data) : undefined;
      case 'reply':
        this.waiting.get(data.id)?.(data.value);
        this.waiting.delete(data.id);
        return;
      case 'request':
        if ((data.page ?? this.page) === this.page && data.id !== this.served) {
          this.served = data.id;
          void this.reply(data.id, () =>
            data.action === 'hello' ? this.greet() : this.editor.serve(data)
          );
        }
    }
  }

  private async reply(id: string, serve: () => unknown): Promise<void> {
    try {
      const value = await serve();
      if (new Blob([JSON.stringify(value ?? null)]).size > LARGEST_MESSAGE) {
        throw new Error("The notebook's text is over 9 MB, which is too much to send.");
      }
      this.send('reply', { id, value });
    } catch (error) {
      this.send('reply', { id, error: (error as Error).message });
    }
  }
}

function holdings(stored: unknown): object {
  const entries = isStored(stored) ? stored.turns.filter(isEntry) : [];
  return {
    revisions: Object.fromEntries(entries.map(entry => [entry.id, entry.revision])),
    share: isStored(stored) ? stored.share : undefined
  };
}
