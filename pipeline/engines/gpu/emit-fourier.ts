/**
 * A Fourier phase on the GPU, as three kernels that meet in the phase's workspace:
 *
 *     source -> rows: FFT -> workspace -> columns: FFT, response, FFT -> workspace -> rows: FFT -> target
 *
 * A workgroup takes 2048 points, as whole lines of one pair of tiles. Each thread holds eight points of a line in
 * registers, an eighth of the line apart, and between the steps they are exchanged through workgroup memory.
 */
import { PASS_PRELUDE } from '../../../shaders/index.ts';
import type { FourierPhase } from '../../compiler/fourier-phase.ts';
import { IMAGE_FIELDS, type MemoryPlan } from '../../compiler/memory-plan.ts';
import { type Algebra, butterfly, type Complex, exchanged, fftSteps, LARGEST_RADIX } from '../../graph/fft.ts';
import { range } from '../lowering.ts';
import type { Kernel } from './program.ts';
import { Shader } from './shader.ts';
import { THREADS } from './tile.ts';

/** As complex floats, these fill the 16 KiB of workgroup memory that WebGPU allows by default. */
const POINTS = THREADS * LARGEST_RADIX;

const IMAGES = ['source', 'response', 'twiddles', 'workspace', 'target'] as const;

/** A kernel is told where the header describes its images, so that all filters of a chain share their code. */
const PRELUDE = `${PASS_PRELUDE}
struct Job { ${IMAGES.map((image) => `${image}_word: u32`).join(', ')}, first_pair: u32 }
@group(0) @binding(1) var<uniform> job: Job;
var<workgroup> exchange: array<vec2f, ${POINTS}>;`;

type Point = Complex<string>;
type ImageName = (typeof IMAGES)[number];

class FourierShader extends Shader {
  readonly #phase: FourierPhase;
  readonly #along: 'row' | 'column';
  /** A workgroup's. */
  readonly #lines: number;
  /** Of this thread's points, along its line. */
  readonly #positions: readonly string[];
  readonly #algebra: Algebra<string> = {
    constant: (number) => `${number}`,
    mul: (a, b) => this.bind(`${a} * ${b}`),
    add: (a, sign, b, factor) => this.bind(`${a} ${sign > 0 ? '+' : '-'} ${b}${factor ? ` * ${factor}` : ''}`),
  };
  /** The workgroups that one pair needs. */
  readonly groups: number;

  /** It takes the rows or columns that lie `inset` or more from the tile's edges. Adjacent threads get adjacent memory. */
  constructor(memory: MemoryPlan, phase: FourierPhase, along: 'row' | 'column', inset = 0) {
    super(memory);
    const { side } = (this.#phase = phase);
    const [lines, threads] = [POINTS / side, side / LARGEST_RADIX];
    this.#along = along;
    this.#lines = lines;
    this.#positions = range(LARGEST_RADIX).map((point) => `(first + ${point * threads})`);
    this.groups = Math.ceil((side - 2 * inset) / lines);
    this.body.push(`let own = ${along === 'row' ? `thread / ${threads}` : `thread % ${lines}`};
let first = ${along === 'row' ? `thread % ${threads}` : `thread / ${lines}`};
let line = tile.x * ${lines} + own + ${inset};`);
  }

  given(): undefined {}

  protected slot(): never {
    throw new Error('a Fourier phase reads only images');
  }

  #field(image: ImageName, field: keyof typeof IMAGE_FIELDS): string {
    const word = this.bind(`job.${image}_word + ${IMAGE_FIELDS[field]}`);
    return this.bind(`header[${word} >> 2][${word} & 3]`);
  }

  #word(image: ImageName, x: string, y = '0'): string {
    const row = this.bind(`(${this.#field(image, 'offset')} + ${y} * ${this.#field(image, 'stride')}) >> 2`);
    return `scratch[${row} + ${x}]`;
  }

  #read(word: string): string {
    return this.bind(`bitcast<f32>(${word})`);
  }

  /** The words of this thread's points in the workspace. */
  #workspace(): Point[] {
    return this.#positions.map((position) => {
      const [x, y] = this.#along === 'row' ? [position, 'line'] : ['line', position];
      const [re, im] = [0, 1].map((part) =>
        this.#word('workspace', `2 * ${x} + ${part}`, `(tile.y * ${this.#phase.side} + ${y})`),
      );
      return { re, im };
    });
  }

  #readWorkspace(): Point[] {
    return this.#workspace().map(({ re, im }) => ({ re: this.#read(re), im: this.#read(im) }));
  }

  #writeWorkspace(points: readonly Point[]): void {
    for (const [at, { re, im }] of this.#workspace().entries())
      this.body.push(`${re} = bitcast<u32>(${points[at].re}); ${im} = bitcast<u32>(${points[at].im});`);
  }

  /** A point's place in workgroup memory, scrambled so that no step's threads meet in one bank. */
  #shared(position: string): string {
    const scrambled = this.bind(`${position} ^ ((${position} >> 3) & 15)`);
    return `exchange[${this.#along === 'row' ? `own * ${this.#phase.side} + ${scrambled}` : `${scrambled} * ${this.#lines} + own`}]`;
  }

  /** The last step's results fall on the thread's own positions, so they stay in registers. */
  #transform(input: readonly Point[]): Point[] {
    let points = [...input];
    for (const step of fftSteps(this.#phase.side)) {
      const { radix, span, firstTwiddle } = step;
      const count = LARGEST_RADIX / radix;
      const [results, places]: [Point[], string[]] = [[], []];
      for (const [at, j] of this.#positions.slice(0, count).entries()) {
        const k = this.bind(`${j} % ${span}`);
        butterfly(this.#algebra, step, {
          read: (r) => points[at + r * count],
          twiddle: (offset) =>
            this.#read(this.#word('twiddles', `${k} * ${2 * (radix - 1)} + ${firstTwiddle + offset}`)),
          write(r, point) {
            results[at + r * count] = point;
            places[at + r * count] = `((${j} - ${k}) * ${radix} + ${k} + ${r * span})`;
          },
        });
      }
      points = results;
      if (span * radix === this.#phase.side) break;
      const writes = results.map(({ re, im }, at) => `${this.#shared(places[at])} = vec2f(${re}, ${im});`);
      this.body.push('workgroupBarrier();', ...writes, 'workgroupBarrier();');
      points = this.#positions.map((position) => {
        const point = this.bindAnew(this.#shared(position));
        return { re: `${point}.x`, im: `${point}.y` };
      });
    }
    return points;
  }

  /** Where this thread's points of the pair's first and second tile lie in the image, and whether they are on it. */
  #pixels(): { x: string; y: string; isInside: string }[][] {
    const { side, margin } = this.#phase;
    const kept = side - 2 * margin;
    this.body.push(`let last = vec2i(vec2u(${this.#field('source', 'lastX')}, ${this.#field('source', 'lastY')}));
let pair = i32(job.first_pair + tile.y);
let across = last.x / ${kept} + 1;`);
    return [0, 1].map((member) => {
      const left = this.bind(`(2 * pair + ${member}) % across * ${kept} - ${margin}`);
      const y = this.bind(`(2 * pair + ${member}) / across * ${kept} - ${margin} + i32(line)`);
      return this.#positions.map((position) => {
        const x = this.bind(`${left} + i32(${position})`);
        return { x, y, isInside: `all(vec2u(vec2i(${x}, ${y})) <= vec2u(last))` };
      });
    });
  }

  #emit(): string {
    return this.finish(PRELUDE, THREADS);
  }

  emitForwardRows(): string {
    const [re, im] = this.#pixels().map((pixels) =>
      pixels.map(({ x, y, isInside }) => {
        const [column, row] = [`${x}, last.x`, `${y}, last.y`].map((args) => this.bind(`u32(reflected(${args}))`));
        const sample = this.#read(this.#word('source', column, row));
        return this.#phase.border === 'zero' ? this.bind(`select(0, ${sample}, ${isInside})`) : sample;
      }),
    );
    this.#writeWorkspace(this.#transform(re.map((_, at) => ({ re: re[at], im: im[at] }))));
    return this.#emit();
  }

  emitColumns(): string {
    const { mul } = this.#algebra;
    const filtered = this.#transform(this.#readWorkspace()).map(({ re, im }, at) => {
      const gain = this.#read(this.#word('response', 'line', this.#positions[at]));
      return exchanged({ re: mul(re, gain), im: mul(im, gain) });
    });
    this.#writeWorkspace(this.#transform(filtered));
    return this.#emit();
  }

  emitBackwardRows(): string {
    const { side, margin } = this.#phase;
    const points = this.#transform(this.#readWorkspace()).map(exchanged);
    for (const [member, pixels] of this.#pixels().entries()) {
      for (const [at, { x, y, isInside }] of pixels.entries()) {
        const isKept = `max(${this.#positions[at]} - ${margin}, line - ${margin}) < ${side - 2 * margin}`;
        const write = `${this.#word('target', `u32(${x})`, `u32(${y})`)} = bitcast<u32>(${points[at][member ? 'im' : 're']});`;
        this.body.push(`if ((${isKept}) && ${isInside}) { ${write} }`);
      }
    }
    return this.#emit();
  }
}

/** The phase's dispatches, in order: three for each batch of pairs that the workspace holds. */
export function emitFourier(
  memory: MemoryPlan,
  phase: FourierPhase,
): (Pick<Kernel, 'groups' | 'job'> & { code: string })[] {
  const forward = new FourierShader(memory, phase, 'row');
  const columns = new FourierShader(memory, phase, 'column');
  const backward = new FourierShader(memory, phase, 'row', phase.margin);
  const codes = [forward.emitForwardRows(), columns.emitColumns(), backward.emitBackwardRows()];
  const words = IMAGES.map((image) => memory.word(phase.images[image]));
  const batch = phase.images.workspace.operation.grid.height / phase.side;
  return range(Math.ceil(phase.pairs / batch)).flatMap((index) =>
    [forward, columns, backward].map(({ groups }, at) => ({
      code: codes[at],
      groups: [groups, Math.min(batch, phase.pairs - index * batch)],
      job: Uint32Array.of(...words, index * batch),
    })),
  );
}
