import { setTimeout as sleep } from 'node:timers/promises';
import { globals } from 'webgpu';
import type { Copy } from '../../frame/copy-plane.ts';
import { InputError } from '../../input-error.ts';
import type { Timing } from '../engine.ts';
import { alignUp, type MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Download, Program, RunOptions } from '../program.ts';

const { GPUBufferUsage: Usage, GPUMapMode: MapMode } = globals as typeof globalThis;

/** Milliseconds before a frame is due at which a nap ends. Timers are coarse, and a late one would idle the GPU. */
const WAKE_EARLY = 3;

/** A device, and a way to fill its mapped memory that leaves this thread free. */
export interface Card {
  readonly device: GPUDevice;
  copy(target: Uint8Array, copies: readonly Copy[]): Promise<unknown>;
}

export interface Kernel {
  readonly name: string;
  readonly pipeline: GPUComputePipeline;
  readonly groups: readonly [x: number, y: number];
  /** Numbers that it is bound to in place of the once-a-frame values. */
  readonly job?: Uint32Array<ArrayBuffer>;
}

/** What one frame in flight needs. With its own buffers on the card, its upload can overlap the last one's download. */
interface Slot {
  readonly upload: GPUBuffer;
  readonly input: GPUBuffer;
  readonly output: GPUBuffer;
  readonly download: GPUBuffer;
  /** For even and odd frames, and for each kernel. */
  readonly bindings: readonly GPUBindGroup[][];
}

export class GpuProgram implements Program {
  private readonly buffers: GPUBuffer[] = [];
  private readonly spareSlots: Slot[] = [];
  /** For each kernel: its job, or else the values. */
  private readonly uniforms: readonly GPUBuffer[];
  private readonly scratch: GPUBuffer;
  /** Each frame uses one of the two, and zeroes the other. `clearBuffer` would cost as much as a small pass. */
  private readonly totals: readonly GPUBuffer[];
  private frames = 0;
  /** The download ends with a timestamp before and after each compute pass. */
  private readonly stampsOffset: number;
  private readonly stampsBytes: number;
  private stamps?: GPUQuerySet;
  private nap = 0;
  /** Finished frames that have not been released. */
  private held = 0;
  /** Frames are copied side by side, and submitted in order. */
  private submitted: Promise<unknown> = Promise.resolve();
  private readonly copy: Card['copy'];
  private readonly device: GPUDevice;
  private readonly memory: MemoryPlan;
  private readonly kernels: readonly Kernel[];

  constructor({ device, copy }: Card, memory: MemoryPlan, kernels: readonly Kernel[]) {
    this.copy = copy;
    this.device = device;
    this.memory = memory;
    this.kernels = kernels;
    this.stampsOffset = alignUp(memory.downloadBytes, 256);
    this.stampsBytes = kernels.length * 16;
    const limit = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    const largest = Math.max(memory.uploadBytes, memory.scratchBytes, this.stampsOffset + this.stampsBytes);
    if (largest > limit) {
      const [needed, most] = [largest, limit].map((bytes) => Math.ceil(bytes / 2 ** 20));
      throw new InputError(
        `this frame needs a buffer of ${needed} MiB and the GPU allows ${most} MiB: use the CPU engine`,
      );
    }
    const values = this.buffer(memory.valueCount * 4, Usage.STORAGE | Usage.UNIFORM);
    this.uniforms = kernels.map(({ job }) => {
      if (!job) return values;
      const buffer = this.buffer(alignUp(job.byteLength, 16), Usage.UNIFORM | Usage.COPY_DST);
      device.queue.writeBuffer(buffer, 0, job);
      return buffer;
    });
    this.scratch = this.buffer(memory.scratchBytes, Usage.STORAGE | Usage.COPY_DST);
    this.totals = [0, 1].map(() => this.buffer(memory.totalWords * 4, Usage.STORAGE));
  }

  get bytes(): number {
    return this.buffers.reduce((total, { size }) => total + size, 0);
  }

  private buffer(size: number, usage: number): GPUBuffer {
    const buffer = this.device.createBuffer({ size, usage, mappedAtCreation: (usage & Usage.MAP_WRITE) !== 0 });
    this.buffers.push(buffer);
    return buffer;
  }

  private createSlot(): Slot {
    const { uploadBytes, headerBytes } = this.memory;
    const downloadBytes = this.stampsOffset + this.stampsBytes;
    const input = this.buffer(uploadBytes, Usage.COPY_DST | Usage.STORAGE | Usage.UNIFORM);
    const output = this.buffer(downloadBytes, Usage.STORAGE | Usage.COPY_SRC | Usage.QUERY_RESOLVE);
    const bind = (totals: readonly GPUBuffer[]): GPUBindGroup[] =>
      this.kernels.map(({ pipeline }, index) => {
        const entries = [input, this.uniforms[index], input, output, this.scratch, ...totals].map(
          (buffer, binding) => ({
            binding,
            resource: { buffer, size: binding === 0 ? headerBytes : buffer.size },
          }),
        );
        return this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
      });
    return {
      upload: this.buffer(uploadBytes, Usage.MAP_WRITE | Usage.COPY_SRC),
      input,
      output,
      download: this.buffer(downloadBytes, Usage.MAP_READ | Usage.COPY_DST),
      bindings: [this.totals, this.totals.toReversed()].map(bind),
    };
  }

  writeTables(tables: readonly Copy[]): void {
    for (const { from, offset } of tables)
      this.device.queue.writeBuffer(this.scratch, offset, from as GPUAllowSharedBufferSource);
  }

  /** Records the frame and submits it. Only a whole compute pass can be timed, so then each kernel has its own. */
  private submit(slot: Slot, uploadBytes: number, timed: boolean): void {
    slot.upload.unmap();
    const encoder = this.device.createCommandEncoder();
    encoder.copyBufferToBuffer(slot.upload, 0, slot.input, 0, uploadBytes);
    const bindings = slot.bindings[this.frames++ % 2];
    const querySet =
      timed && (this.stamps ??= this.device.createQuerySet({ type: 'timestamp', count: this.kernels.length * 2 }));
    let pass: GPUComputePassEncoder | undefined;
    for (const [index, { pipeline, groups }] of this.kernels.entries()) {
      if (querySet) {
        pass?.end();
        const timestampWrites = { querySet, beginningOfPassWriteIndex: 2 * index, endOfPassWriteIndex: 2 * index + 1 };
        pass = encoder.beginComputePass({ timestampWrites });
      }
      pass ??= encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, bindings[index]);
      pass.dispatchWorkgroups(...groups);
    }
    pass!.end();
    if (querySet) encoder.resolveQuerySet(querySet, 0, querySet.count, slot.output, this.stampsOffset);
    encoder.copyBufferToBuffer(slot.output, 0, slot.download, 0, slot.download.size);
    this.device.queue.submit([encoder.finish()]);
  }

  /**
   * Dawn polls on a whole core while a mapping is pending. So sleep through most of a slow GPU's time first, and all of
   * a fast one's while the caller is still busy with an earlier frame.
   */
  private async mapped({ upload, download }: Slot): Promise<void> {
    const started = performance.now();
    if (this.nap >= 1 || this.held > 0) await sleep(Math.max(this.nap, 1));
    await Promise.all([download.mapAsync(MapMode.READ), upload.mapAsync(MapMode.WRITE)]);
    this.nap = Math.min(performance.now() - started - WAKE_EARLY, Math.max(this.nap, 0) + 1);
  }

  /** Once a device is lost, mapping fails, and Dawn's errors do not say why. */
  run(upload: readonly Copy[], { profile }: RunOptions): Promise<Download> {
    return this.roundTrip(upload, profile).catch((cause: unknown) =>
      Promise.reject(new Error('the GPU device was lost', { cause })),
    );
  }

  private async roundTrip(upload: readonly Copy[], profile: boolean): Promise<Download> {
    const slot = this.spareSlots.pop() ?? this.createSlot();
    const started = performance.now();
    const copied = this.copy(new Uint8Array(slot.upload.getMappedRange()), upload);
    const last = upload.at(-1)!;
    const timed = profile && this.device.features.has('timestamp-query');
    const submit = (): void => this.submit(slot, alignUp(last.offset + last.from.length, 4), timed);
    await (this.submitted = Promise.all([this.submitted, copied]).then(submit));
    const submitted = performance.now();
    await this.mapped(slot);

    const data = new Uint8Array(slot.download.getMappedRange());
    this.held++;
    const release = (): void => {
      this.held--;
      slot.download.unmap();
      this.spareSlots.push(slot);
    };
    if (!profile) return { data, release };
    const stamps = new BigInt64Array(data.buffer, this.stampsOffset, this.kernels.length * 2);
    const computed = (timed ? this.kernels : []).map(({ name }, index): Timing => ({
      step: name,
      milliseconds: Number(stamps[2 * index + 1] - stamps[Math.max(0, 2 * index - 1)]) / 1e6,
    }));
    // What is left of the wait is the two trips over the bus, and any earlier frames in the queue.
    const rest = computed.reduce((left, { milliseconds }) => left - milliseconds, performance.now() - submitted);
    const timings = [
      { step: 'upload', milliseconds: submitted - started },
      ...computed,
      { step: 'download', milliseconds: Math.max(0, rest) },
    ];
    return { data, timings, release };
  }

  close(): void {
    for (const buffer of this.buffers.splice(0)) buffer.destroy();
    this.stamps?.destroy();
  }
}
