import { type INotebookTracker, NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { Token } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';
import { Conversation } from './conversation';

/** The conversation of each open notebook. */
export class Conversations {
  readonly added = new Signal<this, Conversation>(this);
  readonly currentChanged = new Signal<this, void>(this);
  private readonly open = new Set<Conversation>();

  constructor(readonly tracker: INotebookTracker) {
    tracker.forEach(panel => this.add(panel));
    tracker.widgetAdded.connect((_, panel) => this.add(panel));
    tracker.currentChanged.connect(() => this.currentChanged.emit());
    NotebookActions.executed.connect((_, { notebook, cell }) => {
      this.of(notebook.parent as NotebookPanel)?.memory.collectFromOutputs([cell.model]);
    });
  }

  get current(): Conversation | undefined {
    return this.of(this.tracker.currentWidget);
  }

  /** Two views of one notebook have one conversation. */
  of(panel: NotebookPanel | null): Conversation | undefined {
    return [...this.open].find(conversation => conversation.panel.context === panel?.context);
  }

  private add(panel: NotebookPanel): void {
    void panel.context.ready.then(() => {
      if (panel.isDisposed || this.of(panel)) {
        return;
      }
      const conversation = new Conversation(panel);
      this.open.add(conversation);
      panel.disposed.connect(() => {
        this.open.delete(conversation);
        this.tracker.forEach(other => this.add(other));
        this.currentChanged.emit();
      });
      this.added.emit(conversation);
      this.currentChanged.emit();
    });
  }
}

export const IConversations = new Token<Conversations>('jupyter-kernel-agent:IConversations');
