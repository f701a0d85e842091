/** The stored history, as far as the page needs it. `memory/schema.json` is the whole format. */

export const METADATA_KEY = 'jupyter_agent';
export const MIME_TYPE = 'application/vnd.jupyter-agent.turn+json';
export const VERSION = 1;

export interface Usage {
  input_tokens?: number;
  output_tokens?: number;
  cost?: number | null;
}

export interface Step {
  id?: string;
  tool: string;
  arguments: Record<string, unknown>;
  outcome: string;
  approved_by?: string;
  result?: string;
  said?: string;
  cell?: string | null;
  parent?: string | null;
}

export interface Turn {
  id: string;
  revision: number;
  time: number;
  origin?: string | null;
  prompt: string;
  steps: Step[];
  status: string;
  answer?: string;
  /** The answer's numbers that no output of the turn held. */
  unfound?: string[];
  reason?: string;
  mode?: string;
  model?: string;
  usage?: Usage;
}

export interface Tombstone {
  id: string;
  revision: number;
  cleared: true;
}

export type Entry = Turn | Tombstone;

export interface Stored {
  version: number;
  turns: unknown[];
  share?: string;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function areText(...values: unknown[]): boolean {
  return values.every(value => typeof (value ?? '') === 'string');
}

function isStep(step: unknown): boolean {
  return (
    isObject(step) &&
    isObject(step.arguments) &&
    typeof step.tool === 'string' &&
    areText(step.outcome, step.result, step.said)
  );
}

export function isEntry(value: unknown): value is Entry {
  if (!isObject(value) || typeof value.id !== 'string' || !Number.isInteger(value.revision)) {
    return false;
  }
  return (
    value.cleared === true ||
    (typeof value.time === 'number' &&
      typeof value.prompt === 'string' &&
      areText(value.status, value.origin, value.answer, value.reason, value.model) &&
      Array.isArray(value.unfound ?? []) &&
      areText(...[value.unfound].flat()) &&
      Array.isArray(value.steps) &&
      value.steps.every(isStep))
  );
}

export function isTurn(entry: Entry): entry is Turn {
  return (entry as Tombstone).cleared !== true;
}

export function isStored(value: unknown): value is Stored {
  return isObject(value) && value.version === VERSION && Array.isArray(value.turns);
}

export function whyUnreadable(value: unknown): string {
  return isObject(value) && typeof value.version === 'number' && value.version > VERSION
    ? `This notebook's history has a newer format (version ${value.version}), and is left untouched. ` +
        'Upgrade jupyter-kernel-agent to read it.'
    : "This notebook's history is damaged, and is left untouched. " +
        'Restore an earlier copy, or remove it with "jupyter agent strip".';
}

/** The higher revision wins, and a tombstone wins a tie. */
export function beats(entry: Entry, known: Entry | undefined): boolean {
  const rank = (one: Entry) => one.revision * 2 + Number(!isTurn(one));
  return !known || rank(entry) > rank(known);
}

export function inStoredOrder(a: Entry, b: Entry): number {
  const time = (entry: Entry) => (isTurn(entry) ? entry.time : 0);
  return time(a) - time(b) || (a.id < b.id ? -1 : 1);
}

export function sourceOf(step: Step): string | null {
  const lines = [step.arguments.source].flat();
  return lines.every(line => typeof line === 'string') ? lines.join('') : null;
}
