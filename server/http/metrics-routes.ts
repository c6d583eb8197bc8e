import type { FastifyInstance } from 'fastify';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { uploadSchema, type RestreamStatus, type StreamInfo, streamInfoSchema } from './schemas.ts';
import type { Service } from '../service.ts';

type Sample = readonly [labels: Record<string, string>, value: number | undefined];

/** The engine times its own steps for this long after a scrape, which is twice Prometheus's default interval. */
const PROFILE_SECONDS = 120;

/** `/metrics`, for Prometheus. Values are read when it is scraped, so a removed stream leaves no series behind. */
export function metricsRoutes(app: FastifyInstance, service: Service): void {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  function metric(name: string, help: string, labelNames: string[], samples: () => Sample[]): void {
    const Kind = name.endsWith('_total') ? Counter : Gauge;
    const made: Counter | Gauge = new Kind({
      name: `imenhance_${name}`,
      help,
      labelNames,
      registers,
      collect() {
        made.reset();
        for (const [labels, value] of samples()) if (value !== undefined) made.inc(labels, value);
      },
    });
  }
  const infos = (): StreamInfo[] => service.streams.list().map(({ status }) => status);
  const perStream = (name: string, help: string, read: (info: StreamInfo) => number | undefined): void =>
    metric(`stream_${name}`, help, ['stream'], () => infos().map((info) => [{ stream: info.name }, read(info)]));
  const oneOf = (name: string, help: string, states: string[], read: (info: StreamInfo) => string): void =>
    metric(name, help, ['stream', 'state'], () =>
      infos().flatMap((info) =>
        states.map((state): Sample => [{ stream: info.name, state }, Number(read(info) === state)]),
      ),
    );

  const { state, recording } = streamInfoSchema.shape;
  const recordingStates = recording.shape.state.options;
  perStream('up', '1 while the source delivers video.', (info) => Number(['live', 'idle'].includes(info.state)));
  perStream('frames_total', 'Frames enhanced.', (info) => info.frames);
  perStream('dropped_frames_total', 'Frames skipped because the pipeline was behind.', (info) => info.drops);
  perStream('restarts_total', "Crashes of the pipeline's process.", (info) => info.restarts);
  perStream('fps', 'Frames enhanced in the last second.', (info) => info.fps);
  perStream('viewers', 'WebRTC and MJPEG viewers.', (info) => info.viewers);
  perStream('frame_age_seconds', 'Time since the source last delivered video.', (info) => info.frameAge);
  oneOf('stream_state', "1 for the stream's state.", state.options, (info) => info.state);
  oneOf('recording_state', "1 for the recording's state.", recordingStates, (info) => info.recording.state);
  metric('stream_step_seconds', 'Mean time a frame in each step, over the last second.', ['stream', 'step'], () =>
    infos().flatMap(({ name, timings }) =>
      timings.map(({ step, milliseconds }): Sample => [{ stream: name, step }, milliseconds / 1000]),
    ),
  );
  const perTarget = (name: string, help: string, read: (status: RestreamStatus) => number): void =>
    metric(`publish_${name}`, help, ['stream', 'target', 'index'], () =>
      infos().flatMap(({ name: stream, publishing }) =>
        publishing.map((each, index): Sample => [{ stream, target: each.target, index: String(index) }, read(each)]),
      ),
    );
  perTarget('up', '1 while the target is connected.', (status) => Number(status.state === 'publishing'));
  perTarget('dropped_frames_total', 'Frames skipped because the target was behind.', (status) => status.drops);
  metric('jobs', 'File jobs.', ['state'], () =>
    uploadSchema.shape.state.options.map((each) => [
      { state: each },
      service.uploads.list().filter((upload) => upload.state === each).length,
    ]),
  );
  metric('config_valid', '0 while the last edit of the config file is refused.', [], () => [
    [{}, Number(!service.options.file?.error)],
  ]);

  const requests = new Histogram({
    name: 'imenhance_http_request_seconds',
    help: 'Time to answer a request.',
    labelNames: ['route', 'status'],
    buckets: [0.01, 0.1, 1, 10],
    registers,
  });
  // The route's pattern, never the URL: that may hold a token, and its values have no bound.
  app.addHook('onResponse', async ({ routeOptions }, { statusCode, elapsedTime }) => {
    requests.observe({ route: routeOptions.url ?? 'none', status: statusCode }, elapsedTime / 1000);
  });

  app.get('/metrics', { schema: { summary: 'Metrics for Prometheus' } }, async (_request, reply) => {
    for (const stream of service.streams.list().filter(({ status }) => status.state === 'live')) {
      stream.subscribe({ kind: 'profile' }, { onData() {} }, PROFILE_SECONDS).close();
    }
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
