import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICompletionProviderManager } from '@jupyterlab/completer';
import { type Conversations, IConversations } from '../notebook/conversations';
import { Provider } from './provider';

export const completion: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-kernel-agent:completion',
  description: "Suggests code as you type, from the kernel's completion_model.",
  autoStart: true,
  requires: [IConversations, ICompletionProviderManager],
  activate: (_, conversations: Conversations, manager: ICompletionProviderManager) =>
    manager.registerInlineProvider(new Provider(conversations))
};
