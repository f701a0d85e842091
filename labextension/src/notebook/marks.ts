import { Dialog, showDialog } from '@jupyterlab/apputils';
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import type { KernelMessage } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';
import type { Link } from './link';
import type { Memory } from './memory';
import type { Outdated } from './protocol';

// Milliseconds without a run or a keystroke. Longer than the pause before a code suggestion, which
// would otherwise wait for the kernel to work out the marks.
const PAUSE = 450;
const NOTHING: Outdated = { cells: {}, turns: {}, rerun: [] };

/** Which cells and answers are out of date. The kernel works it out while it is idle. */
export class Marks {
  /** The user's setting, for all notebooks. */
  static enabled = true;

  readonly changed = new Signal<this, void>(this);
  outdated = NOTHING;

  private serial = 0;
  private timer = 0;
  private hasRun = false;
  private runsNext = false;

  constructor(
    private readonly panel: NotebookPanel,
    private readonly link: Link,
    private readonly memory: Memory
  ) {
    const { sessionContext: session, context } = panel;
    session.iopubMessage.connect(this.afterRun, this);
    session.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) {
        this.hasRun = this.runsNext = false;
        this.show(NOTHING);
      }
    }, this);
    context.model.contentChanged.connect(this.refresh, this);
    link.marked.connect((_, marks) => this.take(marks), this);
    link.rejoined.connect(() => {
      this.hasRun = true; // before the page was reloaded
      this.refresh();
    }, this);
    // A file may have been changed in another program.
    const onFocus = () => this.refresh();
    window.addEventListener('focus', onFocus);
    panel.disposed.connect(() => {
      window.removeEventListener('focus', onFocus);
      window.clearTimeout(this.timer);
    });
  }

  refresh(): void {
    window.clearTimeout(this.timer);
    if (!Marks.enabled && !this.runsNext) {
      this.show(NOTHING);
    } else if (this.hasRun && (this.link.state || this.memory.turns.length)) {
      this.timer = window.setTimeout(() => void this.request(), PAUSE);
    }
  }

  /** Run the cells that are out of date, and those that they need, from the top down. */
  rerun(): void {
    this.runsNext = true;
    void this.request();
  }

  private afterRun(_: unknown, { header, parent_header }: KernelMessage.IMessage): void {
    const parent = (parent_header as Partial<KernelMessage.IHeader>).msg_type;
    if (header.msg_type === 'execute_input') {
      this.hasRun = true;
    } else if (header.msg_type === 'status' && parent === 'execute_request') {
      this.refresh();
    }
  }

  private async request(): Promise<void> {
    if (this.link.kernel?.status === 'busy') {
      return this.refresh();
    }
    await this.link.attach();
    if (this.panel.isDisposed) {
      return;
    }
    const cells = Array.from(this.panel.context.model.cells, ({ id, type, sharedModel }) => [
      id,
      type,
      type === 'code' ? sharedModel.getSource() : ''
    ]);
    this.link.send('marks', { serial: ++this.serial, cells });
  }

  private take(marks: Outdated & { serial: number }): void {
    if (marks.serial !== this.serial) {
      return;
    }
    this.show(Marks.enabled ? marks : NOTHING);
    if (this.runsNext) {
      this.runsNext = false;
      void this.run(marks);
    }
  }

  /** The user did not pick these cells, so one that writes to a database or a file asks first. */
  private async run({ rerun, lasting = {} }: Outdated): Promise<void> {
    const acts = Object.values(lasting);
    let ids = rerun;
    if (acts.length) {
      const them = acts.length > 1 ? 'them' : 'it';
      const skip = Dialog.okButton({ label: `Skip ${them}` });
      const { button } = await showDialog({
        title: 'Write a second time?',
        body: `${acts.join(' ')} Running ${them} again repeats that, and /undo cannot take it back.`,
        buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: `Run ${them} too` }), skip]
      });
      if (!button.accept || this.panel.isDisposed) {
        return;
      }
      ids = button.label === skip.label ? rerun.filter(id => !(id in lasting)) : rerun;
    }
    const { content, sessionContext } = this.panel;
    const cells = content.widgets.filter(({ model }) => ids.includes(model.id));
    void (cells.length && NotebookActions.runCells(content, cells, sessionContext));
  }

  private show({ cells, turns, rerun }: Outdated): void {
    if (JSON.stringify({ cells, turns, rerun }) !== JSON.stringify(this.outdated)) {
      this.outdated = { cells, turns, rerun };
      this.changed.emit();
    }
  }
}
