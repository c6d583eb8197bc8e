import type { Request } from '../../server/http/control/messages.ts';
import { ask } from '../connection/channel.ts';
import { report } from '../ui/toast.tsx';
import { baseOf, type Change, onlyField } from './change.ts';

/** Changes that come faster than frames would cost the server work that nobody sees. */
const SPACING_MS = 30;

type Tune = Omit<Extract<Request, { type: 'tune' }>, 'type' | 'stream'>;

/** Says only what changed, so that what another page has changed in the same stream stays. */
function requestFor(change: Change): Tune {
  const { from, to } = change;
  if (to.chosen) return { preset: to.preset };
  if (from.chosen || baseOf(from) !== baseOf(to)) return { base: baseOf(to), chain: to.chain };
  const only = onlyField(change);
  return only ? { set: [`${only.field}=${only.value}`] } : { from: from.chain, chain: to.chain };
}

/** Sends a stream's changes in order. A field's newer value replaces one that still waits, so a drag builds no queue. */
export class ChangeSender {
  readonly #stream: string;
  #last = Promise.resolve(true);
  #spaced: Promise<unknown> = Promise.resolve();
  #waiting?: { readonly field?: string; request: Tune };

  constructor(stream: string) {
    this.#stream = stream;
  }

  /** Resolves to whether the server took the change. A refusal is shown to the user. */
  send(change: Change): Promise<boolean> {
    const request = requestFor(change);
    const field = request.set?.[0].split('=')[0];
    if (field && field === this.#waiting?.field) this.#waiting.request = request;
    else {
      const next = (this.#waiting = { field, request });
      this.#last = Promise.all([this.#last, this.#spaced]).then(() => this.#ask(next));
    }
    return this.#last;
  }

  async settled(): Promise<void> {
    await this.#last;
  }

  #ask(next: { readonly request: Tune }): Promise<boolean> {
    if (this.#waiting === next) this.#waiting = undefined;
    this.#spaced = new Promise((resolve) => setTimeout(resolve, SPACING_MS));
    return ask({ type: 'tune', stream: this.#stream, ...next.request }).then(
      () => true,
      (error: Error) => (report(error), false),
    );
  }
}
