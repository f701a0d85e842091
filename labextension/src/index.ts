import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { handleActions } from './actions';
import { FIX, addCommands } from './commands';
import { completion } from './completion/plugin';
import { downloadLinkedFiles } from './downloads';
import { followEvidence } from './evidence';
import { addFixButtons } from './fixButtons';
import { keepFocus } from './focus';
import { Editing } from './inline/editing';
import { cellEditors } from './inline/plugin';
import { Conversations, IConversations } from './notebook/conversations';
import { closeDeadCards, reportClearedCards } from './notebook/deadCards';
import { Marks } from './notebook/marks';
import { Reminders } from './notebook/reminders';
import { markCellsRun } from './ranMarks';
import { handleCardInput } from './sidebar/cardInput';
import { Sidebar } from './sidebar/sidebar';
import { revealWaitingCards } from './sidebar/waitingCards';
import { drawStaleMarks } from './staleMarks';

/** Matches by file name, since the kernel lacks the server's paths. Unsaved edits are safe. */
function reloadEditors({ shell, serviceManager }: JupyterFrontEnd, name: string): void {
  for (const widget of shell.widgets('main')) {
    const { context } = widget as { context?: NotebookPanel['context'] };
    const isOther = context && !(widget instanceof NotebookPanel);
    if (isOther && PathExt.basename(context.path) === name && !context.model.dirty) {
      // Asked for first, because reloading a file that the agent has deleted raises a dialog.
      serviceManager.contents.get(context.path, { content: false }).then(
        () => (context.model.dirty ? undefined : context.revert()),
        () => undefined
      );
    }
  }
}

const memory: JupyterFrontEndPlugin<Conversations> = {
  id: 'jupyter-kernel-agent:memory',
  description: "Keeps the agent's history in the notebook, and lets the agent work on cells.",
  autoStart: true,
  requires: [INotebookTracker],
  provides: IConversations,
  activate: (app, tracker: INotebookTracker) => {
    const conversations = new Conversations(tracker);
    const reminders = new Reminders();
    conversations.added.connect((_, conversation) => {
      const { link, panel } = conversation;
      closeDeadCards(conversation);
      reportClearedCards(conversation);
      drawStaleMarks(conversation);
      markCellsRun(conversation);
      link.fileChanged.connect((_, name) => reloadEditors(app, name));
      link.reminded.connect((_, list) => reminders.set(link, list));
      reminders.watch(link);
      panel.disposed.connect(() => reminders.forget(link));
    });
    return conversations;
  }
};

const sidebar: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-kernel-agent:sidebar',
  description: "The agent's sidebar, commands and buttons.",
  autoStart: true,
  requires: [IConversations],
  optional: [ISettingRegistry, ICommandPalette, ILayoutRestorer],
  activate: async (
    app,
    conversations: Conversations,
    registry: ISettingRegistry | null,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null
  ) => {
    const widget = new Sidebar(conversations, app);
    app.shell.add(widget, 'right', { rank: 50 });
    restorer?.add(widget, widget.id);
    for (const command of addCommands(
      app,
      conversations,
      widget,
      new Editing(app, conversations)
    )) {
      palette?.addItem({ command, category: 'Agent', args: { isPalette: true } });
    }
    revealWaitingCards(app, conversations, widget);
    handleCardInput(conversations, widget);
    keepFocus(widget);
    followEvidence(conversations);
    downloadLinkedFiles(app);
    handleActions(conversations, (text, title) => void widget.ask(text, title));
    const watch = (panel: NotebookPanel) =>
      addFixButtons(panel, () => void app.commands.execute(FIX));
    conversations.tracker.forEach(watch);
    conversations.tracker.widgetAdded.connect((_, panel) => watch(panel));

    const settings = await registry?.load(sidebar.id);
    const apply = ({ composite }: ISettingRegistry.ISettings) => {
      widget.composer.enterSends = composite.enterSends as boolean;
      widget.turnsShown = composite.turnsShown as number;
      document.body.classList.toggle('ja-without-fix', !composite.fixButton);
      Marks.enabled = composite.staleMarks as boolean;
      conversations.tracker.forEach(panel => conversations.of(panel)?.marks.refresh());
    };
    if (settings) {
      apply(settings);
      settings.changed.connect(apply);
    }
  }
};

export default [memory, completion, cellEditors, sidebar];
