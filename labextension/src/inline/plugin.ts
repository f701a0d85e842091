import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { EditorExtensionRegistry, IEditorExtensionRegistry } from '@jupyterlab/codemirror';
import { diffField } from './diff';
import { promptText } from './promptText';

export const cellEditors: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-kernel-agent:cell-editors',
  description: "Shows the agent's proposed changes in a cell's editor, and prompts as plain text.",
  autoStart: true,
  requires: [IEditorExtensionRegistry],
  activate: (_, registry: IEditorExtensionRegistry) =>
    registry.addExtension({
      name: cellEditors.id,
      factory: ({ inline }) =>
        inline ? EditorExtensionRegistry.createImmutableExtension([diffField, promptText]) : null
    })
};
