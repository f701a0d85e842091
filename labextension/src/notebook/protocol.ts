/** What the page and `link/link.py` say to each other. */
import type { CellRequest } from './editor';
import type { Stored, Usage } from './record';

/** The comm's target and id, and the key of our entry in an execute request's metadata. */
export const CHANNEL = 'jupyter_agent';

export const WIDGET_VIEW = 'application/vnd.jupyter.widget-view+json';

export const MODES = ['normal', 'discuss', 'plan'] as const;
export type Mode = (typeof MODES)[number];

export interface Image {
  media_type: string;
  data: string;
}

export interface Running {
  id: string;
  origin: string | null;
  prompt: string;
  time: number;
  replay: boolean;
  usage: Usage;
  /** The id of the execute request that it runs in. */
  request: string;
}

/** A change to one cell, which waits for the answer to a card. */
export interface Proposal {
  cell: string;
  /** A new cell is shown next to `cell`. */
  place: 'in' | 'above' | 'below';
  /** The source that `diff` starts from. */
  before: string;
  /** Every line, after a space, a minus or a plus. */
  diff: string[];
  title: string;
  notes: string[];
  /** Whether "run" is an answer. */
  runs: boolean;
}

export interface State {
  model: string;
  models: string[];
  /** Empty if inline completion is off. */
  completion_model: string;
  mode: Mode;
  agent_mode: boolean;
  running: Running | null;
  /** The widget of the card that waits for an answer. */
  card: string | null;
  proposal?: Proposal | null;
  /** The page that sent the request being served, and gets its outputs. */
  page: string | null;
}

export interface Reminder {
  id: string;
  text: string;
  due: number;
}

/** A command that the kernel wants submitted: an outside agent's call waits for it. */
export interface Summons {
  command: string;
  title: string;
}

/** Why each cell and each turn is out of date, by id; and the cells that would mend that. */
export interface Outdated {
  cells: Record<string, string>;
  turns: Record<string, string>;
  rerun: string[];
  /** What some of those would do a second time outside the kernel, by id. */
  lasting?: Record<string, string>;
}

export interface Completion {
  text: string;
  help: string;
}

export type FromKernel = { notebook: string } & (
  | { type: 'state'; state: State }
  | { type: 'turns'; history: Stored }
  | { type: 'file'; name: string }
  | ({ type: 'marks'; serial: number } & Outdated)
  | { type: 'reminders'; reminders: Reminder[] }
  | ({ type: 'summon'; page: string | null } & Summons)
  | { type: 'reply'; id: string; value: unknown }
  | ({ type: 'request'; id: string; page: string | null } & (CellRequest | { action: 'hello' }))
);
