import type { Output, OutputContext } from './output.ts';

/** Makes nothing. While it is open, the stream's status has the times of the engine's own steps too. */
export class ProfileOutput implements Output {
  readonly needs = { profile: true };
  readonly context: OutputContext<never>;

  constructor(context: OutputContext<never>, _spec: object) {
    this.context = context;
  }

  close(): void {}
}
