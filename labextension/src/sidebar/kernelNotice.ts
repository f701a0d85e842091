import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { Conversation } from '../notebook/conversation';

export interface Notice {
  text: string;
  /** Whether a prompt can be sent all the same. */
  usable: boolean;
  remedy?: { label: string; act: () => unknown };
}

/** What stands between the user and the agent, and what to do about it. */
export function kernelNotice(
  conversation: Conversation | undefined,
  commands: JupyterFrontEnd['commands']
): Notice {
  if (!conversation) {
    return { text: 'Open a notebook to talk to the agent.', usable: false };
  }
  const { link, panel } = conversation;
  const { kernel, failure, language } = link;
  const blocked = (text: string, remedy?: Notice['remedy']) => ({ text, usable: false, remedy });
  const select = {
    label: 'Select a kernel',
    act: () => commands.execute('notebook:change-kernel')
  };
  if (!kernel || kernel.status === 'dead') {
    // JupyterLab drops a kernel that dies for good, and may then report "initializing" for ever.
    const { kernelDisplayStatus: status, prevKernelName } = panel.sessionContext;
    if (status === 'starting' || (status === 'initializing' && !prevKernelName)) {
      return blocked('The kernel is starting…');
    }
    return prevKernelName
      ? blocked('The kernel has ended. The history is kept; the variables are gone.', select)
      : blocked('No kernel is running. Start a Python kernel to carry on.', select);
  }
  if (kernel.status === 'restarting' || kernel.status === 'autorestarting') {
    return blocked('The kernel is restarting. The history is kept; the variables are gone.');
  }
  if (kernel.connectionStatus === 'disconnected') {
    const remedy = { label: 'Reconnect', act: () => kernel.reconnect() };
    return blocked('The connection to the kernel is lost.', remedy);
  }
  if (!language) {
    return blocked('Waiting for the kernel, which is starting or busy…');
  }
  if (language !== 'python') {
    return blocked(`The agent needs a Python kernel, and this one runs ${language}.`, select);
  }
  if (failure) {
    const text = failure.evalue.startsWith("No module named 'jupyter_agent")
      ? 'This kernel does not have the agent. In a cell, run %pip install followed by the folder or git URL of jupyter_agent.'
      : `The agent could not start: ${failure.evalue}`;
    return blocked(text, { label: 'Try again', act: () => link.retry() });
  }
  if (kernel.connectionStatus === 'connecting') {
    return {
      text: 'Connecting to the kernel. A prompt sent now will run after that.',
      usable: true
    };
  }
  if (kernel.status === 'busy' && !conversation.working) {
    const remedy = { label: 'Interrupt it', act: () => kernel.interrupt() };
    return {
      text: 'The kernel is busy. A prompt sent now will run when it is free.',
      usable: true,
      remedy
    };
  }
  return { text: '', usable: true };
}
