import { Notification } from '@jupyterlab/apputils';
import type { Link } from './link';
import type { Reminder } from './protocol';

const CHECK_EVERY = 1000;
const LONGEST_MESSAGE = 140;
const NEXT_DUE = 'jupyter-agent:next-reminder';

/** Shows reminders as notifications when they fall due, whether the kernel is busy or not. */
export class Reminders {
  // Kernels in one folder know the same reminders, which must show once.
  private readonly known = new Map<Link, Reminder[]>();
  private readonly shown = new Map<string, string>();
  private readonly links = new Set<Link>();
  private timer = 0;

  set(link: Link, reminders: Reminder[]): void {
    const kept = new Set(reminders.map(keyOf));
    for (const key of (this.known.get(link) ?? []).map(keyOf).filter(key => !kept.has(key))) {
      const notification = this.shown.get(key);
      if (notification) {
        Notification.dismiss(notification);
      }
    }
    this.known.set(link, reminders);
    localStorage.setItem(NEXT_DUE, `${Math.min(...reminders.map(({ due }) => due))}`);
    this.check();
  }

  /** Only a kernel can read the reminders, so one is asked when this browser knows one is due. */
  watch(link: Link): void {
    this.links.add(link);
    this.check();
  }

  forget(link: Link): void {
    this.known.delete(link);
    this.links.delete(link);
    this.check();
  }

  /** By the clock and not by one long timer, which would not count the time a laptop sleeps. */
  private check(): void {
    window.clearTimeout(this.timer);
    const next = Number(localStorage.getItem(NEXT_DUE) ?? Infinity) * 1000;
    let waiting = !this.known.size && this.links.size > 0 && Number.isFinite(next);
    if (waiting && next <= Date.now()) {
      void [...this.links].find(link => link.language === 'python' && !link.failure)?.attach();
    }
    for (const [link, reminders] of this.known) {
      for (const reminder of reminders.filter(one => !this.shown.has(keyOf(one)))) {
        if (reminder.due * 1000 <= Date.now()) {
          this.show(link, reminder);
        } else {
          waiting = true;
        }
      }
    }
    if (waiting) {
      this.timer = window.setTimeout(() => this.check(), CHECK_EVERY);
    }
  }

  private show(link: Link, reminder: Reminder): void {
    const action = (label: string, caption: string) => ({
      label,
      caption,
      callback: () =>
        void link.ask('reminder', { reminder: reminder.id, action: label.toLowerCase() })
    });
    const due = new Date(reminder.due * 1000).toLocaleString([], {
      dateStyle: 'medium',
      timeStyle: 'short'
    });
    const message = `Reminder (${due}): ${reminder.text}`;
    const notification = Notification.info(message.slice(0, LONGEST_MESSAGE), {
      autoClose: false,
      actions: [action('Snooze', 'Show again in 10 minutes'), action('Dismiss', reminder.text)]
    });
    this.shown.set(keyOf(reminder), notification);
  }
}

function keyOf({ id, due }: Reminder): string {
  return `${id} ${due}`;
}
