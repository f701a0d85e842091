import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICellModel } from '@jupyterlab/cells';
import { agentIcon } from './icons';
import type { Editing } from './inline/editing';
import { errorIn, nameOfCell } from './notebook/cells';
import type { Conversations } from './notebook/conversations';
import { focusCard } from './sidebar/cardInput';
import type { Sidebar } from './sidebar/sidebar';

export const FIX = 'jupyter-agent:fix';

/** Returns the commands that belong in the palette. */
export function addCommands(
  { commands }: JupyterFrontEnd,
  conversations: Conversations,
  sidebar: Sidebar,
  editing: Editing
): string[] {
  const { tracker } = conversations;
  const listed: string[] = [];
  const add = (id: string, label: string, options: Parameters<typeof commands.addCommand>[1]) => {
    commands.addCommand(id, { label, ...options });
    listed.push(id);
  };
  const write = (text?: string) => {
    sidebar.reveal();
    sidebar.composer.focus(text);
  };
  const onCell = (act: (name: string, cell: ICellModel) => unknown) => ({
    isEnabled: () => Boolean(tracker.activeCell),
    execute: () => {
      const [cell, panel] = [tracker.activeCell?.model, tracker.currentWidget];
      return cell && panel && act(nameOfCell(panel, cell), cell);
    }
  });
  const inNotebook = { isEnabled: () => Boolean(conversations.current) };

  add('jupyter-agent:open', 'Ask the agent', {
    caption: 'Ask the agent',
    icon: ({ isPalette }) => (isPalette ? undefined : agentIcon),
    execute: () => {
      const { link, panel } = conversations.current ?? {};
      const places = link?.proposal ? [panel?.node, sidebar.node] : [sidebar.node, panel?.node];
      if (!(link?.state?.card && places.some(focusCard))) {
        write();
      }
    }
  });
  add(
    'jupyter-agent:explain',
    'Explain',
    onCell(name => sidebar.ask(`--mode discuss Explain ${name}.`, `Explain ${name}.`))
  );
  add(
    'jupyter-agent:edit',
    'Edit with agent',
    onCell(() => editing.prompt())
  );
  add(FIX, 'Fix with agent', {
    // Only the error's type: its message may hold data, which `share=schema` must withhold.
    ...onCell((name, cell) => sidebar.ask(`Fix the ${errorIn(cell) ?? 'error'} in ${name}.`)),
    isVisible: () => Boolean(tracker.activeCell && errorIn(tracker.activeCell.model))
  });
  add('jupyter-agent:stop', 'Stop the agent', {
    isEnabled: () => Boolean(conversations.current?.working),
    execute: () => conversations.current?.stop()
  });
  add('jupyter-agent:mode', "Switch the agent's mode", {
    isEnabled: () => Boolean(conversations.current?.link.state),
    execute: () => {
      sidebar.reveal();
      conversations.current?.cycleMode();
    }
  });
  add('jupyter-agent:undo', "Undo the agent's last turn", {
    ...inNotebook,
    execute: () => sidebar.ask('/undo')
  });
  add('jupyter-agent:new', 'New conversation', {
    ...inNotebook,
    execute: () => sidebar.startAfresh()
  });
  add('jupyter-agent:export', 'Export the conversation', {
    ...inNotebook,
    execute: () => write('/export ')
  });
  return listed;
}
