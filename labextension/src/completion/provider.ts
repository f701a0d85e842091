import {
  type CompletionHandler,
  type IInlineCompletionContext,
  type IInlineCompletionList,
  type IInlineCompletionProvider,
  InlineCompletionTriggerKind
} from '@jupyterlab/completer';
import { Notification } from '@jupyterlab/apputils';
import { NotebookPanel } from '@jupyterlab/notebook';
import type { Kernel } from '@jupyterlab/services';
import { agentIcon } from '../icons';
import type { Conversations } from '../notebook/conversations';
import type { Link } from '../notebook/link';

const IS_ON = '__import__("jupyter_agent.completion", fromlist=["_"]).is_on(get_ipython())';
const NOTHING: IInlineCompletionList = { items: [] };
const PAUSE = 300;
/** The kernel gets the request this long before the pause ends, and writes the prompt meanwhile. */
const HEAD_START = 100;
const A_MOMENT = 1000;
const REST_AFTER_FAILURE = 30_000;
const EARLIER_CELLS = 5;
const LONGEST_CELL = 20_000;
/** A prompt, or a cell in another language. */
const NOT_PYTHON = /^\s*(%agent\b|%%(?!time|capture))/;

interface Place {
  before: string;
  after: string;
}

/** Ghost text from the kernel's `completion_model`. See `jupyter_agent/completion`. */
export class Provider implements IInlineCompletionProvider {
  readonly identifier = 'jupyter-kernel-agent:completion';
  readonly name = 'Agent';
  readonly icon = agentIcon;
  readonly schema = {
    properties: {
      pause: {
        title: 'Pause before a suggestion (ms)',
        description: 'With 0, you get a suggestion only when you press Alt+\\.',
        type: 'number' as const,
        minimum: 0
      }
    },
    // The pause is ours and not JupyterLab's, so that each key can cancel a request at once.
    default: { enabled: true, autoFillInMiddle: true, timeout: 60_000, pause: PAUSE }
  };

  private pause = PAUSE;
  private typedAt = -Infinity;
  private latest = 0;
  private asking: Link | null = null;
  private readonly restUntil = new WeakMap<Link, number>();
  private lastProblem = '';
  private last: (Place & { cell: string; text: string }) | null = null;
  private readonly probes = new WeakMap<Kernel.IKernelConnection, Promise<boolean>>();

  constructor(private readonly conversations: Conversations) {
    for (const type of ['keydown', 'beforeinput']) {
      addEventListener(type, () => (this.typedAt = performance.now()), true);
    }
  }

  configure(settings: { pause?: unknown }): void {
    this.pause = typeof settings.pause === 'number' ? settings.pause : PAUSE;
  }

  async fetch(
    { text, offset }: CompletionHandler.IRequest,
    { widget, triggerKind }: IInlineCompletionContext
  ): Promise<IInlineCompletionList> {
    const mine = ++this.latest;
    this.asking?.send('inline');
    this.asking = null;
    const panel = widget instanceof NotebookPanel ? widget : null;
    const link = this.conversations.of(panel)?.link;
    const cell = panel?.content.activeCell;
    if (!panel || !link || cell?.model.type !== 'code' || link.language !== 'python') {
      return NOTHING;
    }
    const place = { before: text.slice(0, offset), after: text.slice(offset) };
    let due = 0;
    if (triggerKind === InlineCompletionTriggerKind.Automatic) {
      const rest = this.restOfLast(cell.model.id, place);
      if (rest && link.state?.completion_model) {
        return { items: [{ insertText: rest }] };
      }
      if (!this.pause || !text.trim() || Date.now() < (this.restUntil.get(link) ?? 0)) {
        return NOTHING;
      }
      // The pause began with the key, and the editor has spent some of it already.
      const now = performance.now();
      due = (now - this.typedAt < this.pause ? this.typedAt : now) + this.pause;
      await new Promise(resolve => setTimeout(resolve, due - now - HEAD_START));
    }
    const isWanted = () =>
      mine === this.latest &&
      !!cell.editor?.hasFocus() &&
      cell.editor.model.sharedModel.source === text;
    const isSuited = text.length < LONGEST_CELL && !NOT_PYTHON.test(text);
    if (!isSuited || !isWanted() || !(await isIdle(link.kernel)) || !(await this.isOn(link))) {
      return NOTHING;
    }
    await link.attach();
    if (!isWanted()) {
      return NOTHING;
    }
    this.asking = link;
    const answer = await link.ask<{ text?: string; problem?: string }>('inline', {
      ...place,
      earlier: earlierCode(panel),
      wait: Math.max(due - performance.now(), 0) / 1000
    });
    if (mine === this.latest) {
      this.asking = null;
    }
    if (answer?.problem) {
      this.restUntil.set(link, Date.now() + REST_AFTER_FAILURE);
      this.report(answer.problem, triggerKind === InlineCompletionTriggerKind.Invoke);
    }
    if (!answer?.text || !isWanted()) {
      return NOTHING;
    }
    this.last = { ...place, cell: cell.model.id, text: answer.text };
    return { items: [{ insertText: answer.text }] };
  }

  /** Typing along a suggestion costs no request. */
  private restOfLast(cell: string, { before, after }: Place): string {
    const { last } = this;
    const same = last?.cell === cell && after === last.after && before.startsWith(last.before);
    const whole = same ? last.before + last.text : '';
    return whole.startsWith(before) ? whole.slice(before.length) : '';
  }

  /** Until the agent is loaded, the kernel is asked once, for its settings alone. */
  private async isOn({ state, kernel }: Link): Promise<boolean> {
    if (state || !kernel) {
      return !!state?.completion_model;
    }
    if (!this.probes.has(kernel)) {
      const request = { code: '', silent: true, user_expressions: { it: IS_ON } };
      const probe = kernel
        .requestExecute(request)
        .done.then(({ content }) => JSON.stringify(content).includes('"text/plain":"True"'))
        .catch(() => false);
      this.probes.set(kernel, probe);
      kernel.statusChanged.connect(this.forgetAtRestart, this);
    }
    return this.probes.get(kernel)!;
  }

  private forgetAtRestart(kernel: Kernel.IKernelConnection, status: Kernel.Status): void {
    if (status.endsWith('starting')) {
      this.probes.delete(kernel);
    }
  }

  private report(problem: string, wasAskedFor: boolean): void {
    if (wasAskedFor || problem !== this.lastProblem) {
      this.lastProblem = problem;
      Notification.warning(`Code suggestions failed. ${problem}`, { autoClose: 8000 });
    }
  }
}

/** Any message, such as our own that cancels a request, makes a kernel busy for a moment. */
function isIdle(kernel: Kernel.IKernelConnection | null): Promise<boolean> {
  return new Promise(resolve => {
    const settle = (idle: boolean) => {
      kernel?.statusChanged.disconnect(check);
      resolve(idle);
    };
    const check = () => void (kernel?.status === 'idle' && settle(true));
    kernel?.statusChanged.connect(check);
    setTimeout(() => settle(false), A_MOMENT);
    check();
  });
}

function earlierCode({ content }: NotebookPanel): string[] {
  return content.widgets
    .slice(0, content.activeCellIndex)
    .filter(({ model }) => model.type === 'code')
    .slice(-EARLIER_CELLS)
    .map(({ model }) => model.sharedModel.source)
    .filter(source => source.length < LONGEST_CELL && !NOT_PYTHON.test(source));
}
