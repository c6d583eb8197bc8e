import { signal } from '@preact/signals';
import { streamPath } from '../connection/address.ts';
import { call } from '../connection/api.ts';
import { link, removal, streamNamed } from '../connection/channel.ts';
import { Call, type CallEnd } from './call.ts';

const RETRY_MS = 1500;
const REASONS: Readonly<Record<string, string>> = {
  NotAllowedError: 'the browser was not allowed to use the camera. Allow it in the address bar, and try again',
  NotFoundError: 'this device has no camera',
  NotReadableError: 'the camera is in use by another program. Close that, and try again',
};

/** Publishes this device's camera over WHIP, and reconnects, until it is stopped. */
export class DeviceCamera {
  readonly trouble = signal<CallEnd>({});
  #call?: Call;
  #retry?: ReturnType<typeof setTimeout>;
  readonly stream: string;
  readonly #media: MediaStream;
  readonly #temporary: boolean;

  /** A `temporary` stream is ours to add, and to remove when we stop. */
  private constructor(stream: string, media: MediaStream, temporary: boolean) {
    this.stream = stream;
    this.#media = media;
    this.#temporary = temporary;
    media.getTracks()[0].onended = () => this.stop();
  }

  /** Without a stream, it adds one. Rejects with the reason in plain words. */
  static async start(stream?: string): Promise<DeviceCamera> {
    const video = { width: { ideal: 1280 }, height: { ideal: 720 }, facingMode: 'environment' };
    const media = await navigator.mediaDevices
      .getUserMedia({ video })
      .catch(({ name, message }: Error) => Promise.reject(new Error(REASONS[name] ?? message)));
    deviceCamera.peek()?.stop();
    const name = stream ?? freeName();
    const camera = new DeviceCamera(name, media, !streamNamed(name));
    deviceCamera.value = camera;
    await camera.#publish().catch((error: unknown) => {
      camera.stop();
      throw error;
    });
    return camera;
  }

  stop(): void {
    if (deviceCamera.peek() !== this) return;
    deviceCamera.value = undefined;
    clearTimeout(this.#retry);
    this.#call?.close();
    for (const track of this.#media.getTracks()) track.stop();
    if (this.#temporary && streamNamed(this.stream))
      call('DELETE', streamPath(this.stream, '?save=true')).catch(() => {});
  }

  async #publish(): Promise<void> {
    // A server that has restarted has forgotten the stream.
    if (this.#temporary && !streamNamed(this.stream)) await call('PUT', streamPath(this.stream), { source: 'whip' });
    if (deviceCamera.peek() !== this) return;
    this.#call = new Call((end) => this.#again(end));
    const { connection } = this.#call;
    const [track] = this.#media.getTracks();
    // Otherwise the browser starts with a quarter of the picture, and grows it as its bandwidth estimate rises.
    track.contentHint = 'detail';
    connection.addTransceiver(track, { direction: 'sendonly' });
    connection.addEventListener('connectionstatechange', () => {
      if (connection.connectionState === 'connected') this.trouble.value = {};
    });
    this.#call.start(`whip/${encodeURIComponent(this.stream)}`);
  }

  #again(end: CallEnd): void {
    this.trouble.value = end;
    this.#retry = setTimeout(() => {
      // A stream that works has another publisher, who is not to be pushed out.
      const stream = streamNamed(this.stream);
      if (link.peek() !== 'online' || (stream && !stream.cause)) this.#again({});
      else this.#publish().catch((error: Error) => this.#again({ error }));
    }, RETRY_MS);
  }
}

/** It outlasts a change of page within the studio. */
export const deviceCamera = signal<DeviceCamera | undefined>(undefined);

removal.subscribe((removed) => removed?.stream === deviceCamera.peek()?.stream && deviceCamera.peek()?.stop());
addEventListener('pagehide', () => deviceCamera.peek()?.stop());

function freeName(count = 1): string {
  const name = count === 1 ? 'my-camera' : `my-camera-${count}`;
  return streamNamed(name) ? freeName(count + 1) : name;
}
