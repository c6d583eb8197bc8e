import type { Output, OutputContext } from './output.ts';

/** Makes nothing. While it is open, the stream's status has the times of the engine's own steps too. */
export class ProfileOutput implements Output {
  readonly needs = { profile: true };

  constructor(
    readonly context: OutputContext<never>,
    _spec: object,
  ) {}

  close(): void {}
}
