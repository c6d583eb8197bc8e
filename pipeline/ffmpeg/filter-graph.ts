import { AV_BUFFERSRC_FLAG_KEEP_REF, type AVSampleFormat } from 'node-av/constants';
import {
  avChannelLayoutDescribe,
  avGetSampleFmtName,
  avRescaleQ,
  type FilterContext,
  FilterGraph as AvFilterGraph,
} from 'node-av/lib';
import { allocateFrame, type AvFrame, check, isDrained, isKnown, rational, type Ratio } from './ffmpeg.ts';
import { PerFormat } from './per-format.ts';

/** Without these the scaler rounds down, which darkens a picture and tints its greys by up to three levels. */
const ACCURATE = '+accurate_rnd+full_chroma_int';

/** A `FilterGraph` for frames whose format may change. The old graph is drained first, so no frame is lost. */
export class Filter extends PerFormat<FilterGraph> {
  /** The inputs stay the caller's, who also frees the results. */
  async run(filters: string, inputs: readonly AvFrame[], timeBase: Ratio): Promise<AvFrame[]> {
    const format = [filters, ...inputs.map((input) => describe(input, timeBase))].join(' ');
    const drained = this.isStale(format) ? await this.drain() : [];
    const graph = await this.get(format, () => new FilterGraph(filters, inputs, timeBase));
    return [...drained, ...(await graph.run(inputs))];
  }

  async drain(): Promise<AvFrame[]> {
    using graph = this.take();
    return (await graph?.run(null)) ?? [];
  }
}

/** FFmpeg filters between one or more inputs and one output. Descriptions hold our own numbers, never users' text. */
export class FilterGraph implements Disposable {
  readonly #graph = new AvFilterGraph();
  readonly #sources: FilterContext[];
  readonly #sink: FilterContext;
  readonly #timeBase: Ratio;

  /**
   * `like` has a frame for each input, and all their frames must match it. A single input leads straight into
   * `filters`; several are labelled `[in0]`, `[in1]`. Frames go in and come out in `timeBase`.
   */
  constructor(filters: string, like: readonly AvFrame[], timeBase: Ratio) {
    this.#timeBase = timeBase;
    const prefix = like[0].isVideo() ? '' : 'a';
    const sources = like.map((frame, i) => `${prefix}buffer@in${i}=${describe(frame, timeBase)}`);
    const head = sources.length === 1 ? `${sources[0]},` : sources.map((source, i) => `${source}[in${i}];`).join('');
    this.#graph.alloc();
    try {
      this.#graph.scaleSwsOpts = `flags=bicubic${ACCURATE}`;
      // A scaler that names its own algorithm would lose the graph's flags.
      const body = filters.replaceAll(/\bflags=\w+/g, `$&${ACCURATE}`);
      check(this.#graph.parse2(`${head}${body},${prefix}buffersink@out`), `cannot build the filters ${filters}`);
      check(this.#graph.configSync(), `cannot set up the filters ${filters}`);
    } catch (error) {
      this.#graph.free();
      throw error;
    }
    this.#sources = like.map((_, i) => this.#graph.getFilter(`${prefix}buffer@in${i}`)!);
    this.#sink = this.#graph.getFilter(`${prefix}buffersink@out`)!;
  }

  /** Feeds each input a frame, which stays the caller's, or drains on `null`. The caller frees the results. */
  async run(frames: readonly AvFrame[] | null): Promise<AvFrame[]> {
    for (const [i, source] of this.#sources.entries()) {
      check(source.buffersrcAddFrameSync(frames?.[i] ?? null, AV_BUFFERSRC_FLAG_KEEP_REF), 'cannot filter a frame');
    }
    const results: AvFrame[] = [];
    const from = this.#sink.buffersinkGetTimeBase();
    for (;;) {
      const frame = allocateFrame();
      const code = await this.#sink.buffersinkGetFrame(frame);
      if (code < 0) {
        frame.free();
        if (!isDrained(code)) check(code, 'cannot filter a frame');
        return results;
      }
      if (isKnown(frame.pts)) frame.pts = avRescaleQ(frame.pts, from, this.#timeBase);
      frame.duration = avRescaleQ(frame.duration, from, this.#timeBase);
      frame.timeBase = rational(this.#timeBase);
      results.push(frame);
    }
  }

  [Symbol.dispose](): void {
    this.#graph.free();
  }
}

/** What a graph's input is built for. When it changes, the graph must be built again. */
export function describe(frame: AvFrame, timeBase: Ratio): string {
  const clock = `time_base=${timeBase.num}/${timeBase.den}`;
  if (!frame.isVideo()) {
    const layout = frame.channelLayout.mask ? avChannelLayoutDescribe(frame.channelLayout) : `${frame.channels}C`;
    const format = avGetSampleFmtName(frame.format as AVSampleFormat);
    return `${clock}:sample_rate=${frame.sampleRate}:sample_fmt=${format}:channel_layout=${layout}`;
  }
  const { width, height, format, colorSpace, colorRange, alphaMode, sampleAspectRatio: aspect } = frame;
  const colour = `pix_fmt=${format}:colorspace=${colorSpace}:range=${colorRange}:alpha_mode=${alphaMode}`;
  return `${clock}:video_size=${width}x${height}:pixel_aspect=${aspect.num}/${aspect.den || 1}:${colour}`;
}
