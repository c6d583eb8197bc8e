import { parseSource } from '../../pipeline/live/sources/source.ts';
import { type ServerOptions, startServer } from '../../server/server.ts';
import type { StreamSpec } from '../../server/streams/spec.ts';
import { until } from './wait.ts';

export function streamOf(source: string, settings: Partial<StreamSpec> = {}): StreamSpec {
  const preset = settings.chain ? undefined : 'none';
  return { source: parseSource(source), chain: [], preset, record: 'off', publish: [], ...settings };
}

/** A server in this process, so that a test can see its streams. It needs no token, and text sources run no stage. */
export async function serve(sources: Record<string, string | StreamSpec>, options: ServerOptions = {}) {
  const streams = Object.fromEntries(
    Object.entries(sources).map(([name, source]) => [name, typeof source === 'string' ? streamOf(source) : source]),
  );
  const server = await startServer({
    port: 0,
    engine: { engine: 'cpu', threads: 1 },
    streams,
    token: false,
    ...options,
  });
  const status = (name: string) => server.streams.get(name)!.status;
  return {
    ...server,
    status,
    set: (name: string, spec: StreamSpec) =>
      server.service.settings.change(name, () => spec).then(() => server.streams.get(name)!),
    remove: (name: string) => server.service.settings.change(name, () => undefined),
    whep: (name: string) => `${server.url}/whep/${name}`,
    /** Waits for a state, or for the code of a cause. */
    reaches: (name: string, state: string) =>
      until(`${name} to be ${state}`, () =>
        [status(name).state, status(name).cause?.code].includes(state as never),
      ).catch((error: Error) => Promise.reject(new Error(`${error.message}: ${JSON.stringify(status(name))}`))),
  };
}
