import type { ICellModel } from '@jupyterlab/cells';
import type { IDisplayData } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';
import { isCode } from './cells';
import {
  type Entry,
  METADATA_KEY,
  MIME_TYPE,
  type Stored,
  type Turn,
  VERSION,
  beats,
  inStoredOrder,
  isEntry,
  isStored,
  isTurn,
  whyUnreadable
} from './record';

/** Turns that the page added or removed, as by a paste or a deletion. The kernel must be told. */
export interface Edit {
  added: Entry[];
  forgotten: string[];
}

/** One notebook's history: keeps it in the metadata, and makes turns follow their cells. */
export class Memory {
  readonly changed = new Signal<this, void>(this);
  readonly edited = new Signal<this, Edit>(this);
  /** The metadata was replaced from outside, as by Reload Notebook from Disk. */
  readonly reloaded = new Signal<this, void>(this);

  private stored: unknown;
  private entries = new Map<string, Entry>();
  private ordered: Turn[] | null = null;
  private damaged: unknown[] = [];
  private share = false;
  private cells = new Set<string>();
  private readonly deleted = new Map<string, Turn[]>();
  private writing = false;
  private overwritten = false;
  private scheduled = false;

  constructor(private readonly model: INotebookModel) {
    this.load();
    model.cells.changed.connect(this.schedule, this);
    model.metadataChanged.connect((_, { key }) => {
      if (key === METADATA_KEY && !this.writing) {
        this.overwritten = true;
        this.schedule();
      }
    }, this);
  }

  get locked(): boolean {
    return this.stored !== undefined && this.stored !== null && !isStored(this.stored);
  }

  get problem(): string {
    if (this.locked) {
      return whyUnreadable(this.stored);
    }
    return this.damaged.length
      ? 'Part of the saved conversation is damaged. It stays in the notebook, but is not shown.'
      : '';
  }

  /** Oldest first. */
  get turns(): readonly Turn[] {
    return (this.ordered ??= [...this.entries.values()].filter(isTurn).sort(inStoredOrder));
  }

  turnsOf(cell: string): Turn[] {
    return this.turns.filter(turn => turn.origin === cell);
  }

  turn(id: string): Turn | undefined {
    const entry = this.entries.get(id);
    return entry && isTurn(entry) ? entry : undefined;
  }

  isCleared(id: string): boolean {
    return this.entries.has(id) && !this.turn(id);
  }

  /** The metadata's value as it is or will be written. */
  toJSON(): unknown {
    if (this.locked) {
      return this.stored;
    }
    const turns = [...[...this.entries.values()].sort(inStoredOrder), ...this.damaged];
    const share = this.share ? { share: 'schema' } : {};
    return { ...(this.stored ?? {}), ...share, turns, version: VERSION };
  }

  merge(stored: Stored): void {
    if (!this.locked && this.take(stored)) {
      this.write();
    }
  }

  /** Without the extension, turns are stored in cell outputs. This moves them to the metadata. */
  collectFromOutputs(cells: Iterable<ICellModel> = this.model.cells): void {
    const added: Entry[] = [];
    let found = false;
    for (const cell of this.locked ? [] : [...cells].filter(isCode)) {
      for (let index = 0; index < cell.outputs.length; index++) {
        const stored: unknown = cell.outputs.get(index).data[MIME_TYPE];
        if (isStored(stored) && stored.turns.every(isEntry)) {
          const turns = stored.turns.map(entry =>
            isTurn(entry) ? { ...entry, origin: entry.origin ?? cell.id } : entry
          );
          this.take({ ...stored, turns });
          added.push(...turns);
          const output = cell.outputs.get(index).toJSON() as IDisplayData;
          delete output.data[MIME_TYPE];
          cell.outputs.set(index, output);
          found = true;
        }
      }
    }
    if (found) {
      this.write();
      this.edited.emit({ added, forgotten: [] });
    }
  }

  private take(stored: Stored): boolean {
    let changed = stored.share === 'schema' && !this.share;
    this.share ||= changed;
    for (const entry of stored.turns.filter(isEntry)) {
      const shelf = isTurn(entry) && this.deleted.get(entry.origin ?? '');
      if (shelf) {
        shelf.push(entry);
      } else if (beats(entry, this.entries.get(entry.id))) {
        this.entries.set(entry.id, entry);
        this.ordered = null;
        changed = true;
      }
    }
    return changed;
  }

  private read(): void {
    this.stored = this.model.getMetadata(METADATA_KEY);
    this.damaged = [];
    if (isStored(this.stored)) {
      this.damaged = this.stored.turns.filter(entry => !isEntry(entry));
      this.take(this.stored);
    }
  }

  private load(): void {
    this.entries = new Map();
    this.ordered = null;
    this.share = false;
    this.deleted.clear();
    this.read();
    this.cells = new Set([...this.model.cells].map(cell => cell.id));
    [...this.model.cells].forEach(cell => this.letCopiesCarryTurns(cell));
    this.collectFromOutputs();
  }

  private write(): void {
    if (this.locked || !(this.stored || this.entries.size || this.share)) {
      return;
    }
    const { sharedModel } = this.model;
    this.writing = true;
    try {
      this.stored = this.toJSON();
      this.model.setMetadata(METADATA_KEY, this.stored);
      // Before format 4.5, cell ids are not saved, and turns would lose their cells.
      if (sharedModel.nbformat_minor < 5 && this.turns.some(t => this.cells.has(t.origin ?? ''))) {
        Object.assign(sharedModel, { nbformat_minor: 5 });
      }
    } finally {
      this.writing = false;
    }
    this.changed.emit();
  }

  /** Moving a cell or changing its type deletes and inserts it, so only the outcome counts. */
  private schedule(): void {
    if (!this.scheduled) {
      this.scheduled = true;
      queueMicrotask(() => {
        this.scheduled = false;
        if (!this.model.isDisposed) {
          this.reconcile();
        }
      });
    }
  }

  private reconcile(): void {
    const { overwritten } = this;
    this.overwritten = false;
    if (overwritten && !this.model.collaborative) {
      this.load();
      this.changed.emit();
      this.reloaded.emit();
      return;
    }
    if (overwritten) {
      this.read(); // Of two collaborators' writes one wins whole, so each puts back what it lacks.
    }
    const edit = this.followCells();
    if (overwritten || edit.added.length || edit.forgotten.length) {
      this.write();
    }
    if (edit.added.length || edit.forgotten.length) {
      this.edited.emit(edit);
    }
  }

  private followCells(): Edit {
    const before = this.cells;
    const edit: Edit = { added: [], forgotten: [] };
    this.cells = new Set([...this.model.cells].map(cell => cell.id));
    for (const id of [...before].filter(id => !this.cells.has(id))) {
      const turns = this.turnsOf(id);
      this.deleted.set(id, turns);
      edit.forgotten.push(...turns.map(turn => turn.id));
    }
    for (const id of edit.forgotten) {
      this.entries.delete(id);
      this.ordered = null;
    }
    for (const cell of this.model.cells) {
      this.letCopiesCarryTurns(cell);
      const carried = this.unpack(cell);
      if (!before.has(cell.id) && !this.locked) {
        const shelved = this.deleted.get(cell.id);
        const turns = shelved ?? (this.turnsOf(cell.id).length ? [] : carried);
        this.deleted.delete(cell.id);
        this.take({ version: VERSION, turns });
        edit.added.push(...turns);
      }
    }
    return edit;
  }

  /** Copy, cut, duplicate and drag all take a cell's `toJSON`, and saving does not. */
  private letCopiesCarryTurns(cell: ICellModel): void {
    if (Object.hasOwn(cell, 'toJSON')) {
      return;
    }
    const plain = cell.toJSON.bind(cell);
    cell.toJSON = () => {
      const json = plain();
      const turns = this.turnsOf(cell.id);
      const share = this.share ? { share: 'schema' } : {};
      const carried = turns.length ? { [METADATA_KEY]: { ...share, turns, version: VERSION } } : {};
      return { ...json, metadata: { ...json.metadata, ...carried } } as typeof json;
    };
  }

  private unpack(cell: ICellModel): Turn[] {
    const carried: unknown = cell.getMetadata(METADATA_KEY);
    if (!isStored(carried)) {
      return [];
    }
    cell.deleteMetadata(METADATA_KEY);
    this.share ||= carried.share === 'schema';
    // The id is derived, not random, so that collaborators who see one paste make one turn.
    const idFor = (id: string) => (this.entries.has(id) ? cell.id.slice(-12) + id.slice(-12) : id);
    return carried.turns
      .filter(isEntry)
      .filter(isTurn)
      .map(turn => ({
        ...turn,
        id: idFor(turn.id),
        origin: cell.id,
        time: Math.round(turn.time * 1000 + 1) / 1000,
        revision: turn.revision + 1
      }));
  }
}
