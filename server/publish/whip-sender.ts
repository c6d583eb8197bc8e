import { unescape } from 'node:querystring';
import { MediaStream, RTCPeerConnection, RTCRtpCodecParameters, useH264, useOPUS } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import type { Announcement, RelayChunk } from '../../pipeline/live/relay-protocol.ts';
import { isLoopback } from '../webrtc/network.ts';
import { asBuffer, videoPayloads } from '../webrtc/payloads.ts';
import { TrackSender } from '../webrtc/track-sender.ts';
import type { Sender } from './sender.ts';

/** A server sends a report every second or so, and answers a consent check every five. */
const SILENT_SECONDS = 8;
const GOODBYE_MS = 1000;

interface Call {
  readonly connection: RTCPeerConnection;
  readonly ended: AbortController;
  readonly tracks: Partial<Record<RelayChunk['track'], TrackSender>>;
  session?: URL;
  watchdog?: NodeJS.Timeout;
}

/** Sends to a WHIP endpoint. A URL's `user:password@` is a Basic login, and `token@` a bearer token. */
export class WhipSender implements Sender {
  /** UDP waits for nobody. */
  readonly behind = 0;
  readonly #endpoint: URL;
  readonly #headers: Record<string, string> = {};
  #call?: Call;

  constructor(
    url: string,
    private readonly requestKeyframe: () => void,
  ) {
    this.#endpoint = new URL(url);
    const [user, password] = [this.#endpoint.username, this.#endpoint.password].map((part) => unescape(part));
    if (user && password)
      this.#headers.authorization = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
    else if (user || password) this.#headers.authorization = `Bearer ${user || password}`;
    Object.assign(this.#endpoint, { username: '', password: '' });
  }

  async connect({ sound }: Announcement, onLost: (reason: string) => void): Promise<void> {
    const previous = this.close();
    const call = (this.#call = this.#createCall(sound));
    const { connection, ended } = call;
    await previous;
    ended.signal.throwIfAborted();
    await connection.setLocalDescription(await connection.createOffer());
    const sdp = await this.#offer(call);
    const connected = new Promise<void>((resolve, reject) => {
      const lose = (reason: string): void => (reject(new Error(reason)), onLost(reason));
      ended.signal.addEventListener('abort', () => reject(ended.signal.reason));
      connection.connectionStateChange.subscribe((state) => {
        if (state === 'connected') resolve();
        if (state === 'failed' && !ended.signal.aborted) lose('no media reaches the server: check its UDP port');
      });
      connection.dtlsTransports[0].onStateChange.subscribe((state) => {
        if (state === 'closed' && !ended.signal.aborted) lose('the server closed the connection');
      });
    });
    const answered = connection.setRemoteDescription({ type: 'answer', sdp }).catch(() => {
      throw new Error("the server's answer cannot be used: it must be WHIP, and take H.264");
    });
    await Promise.all([answered, connected]);
    ended.signal.throwIfAborted();
    let heard = { packets: 0, at: now() };
    call.watchdog = setInterval(() => {
      const packets = connection.iceTransports[0]?.connection.nominated?.packetsReceived ?? 0;
      if (packets !== heard.packets) heard = { packets, at: now() };
      else if (now() - heard.at > SILENT_SECONDS) onLost('the server has gone silent');
    }, 1000);
  }

  send(chunk: RelayChunk): void {
    const isVideo = chunk.track === 'video';
    const payloads = isVideo ? videoPayloads('h264', { ...chunk, madeAt: chunk.time }) : [asBuffer(chunk.data)];
    this.#call?.tracks[chunk.track]?.send(payloads, chunk.time);
  }

  async close(): Promise<void> {
    if (!this.#call) return;
    const { connection, ended, session, watchdog } = this.#call;
    this.#call = undefined;
    ended.abort();
    clearInterval(watchdog);
    const headers = session?.origin === this.#endpoint.origin ? this.#headers : {};
    const goodbye = session && fetch(session, { method: 'DELETE', headers, signal: AbortSignal.timeout(GOODBYE_MS) });
    await goodbye?.then((response) => response.body?.cancel()).catch(() => {});
    await connection.close();
  }

  #createCall(sound: boolean): Call {
    const { hostname } = this.#endpoint;
    const rtx = new RTCRtpCodecParameters({ mimeType: 'video/rtx', clockRate: 90_000 });
    const connection = new RTCPeerConnection({
      codecs: { video: [useH264(), rtx], audio: [useOPUS()] },
      bundlePolicy: 'max-bundle',
      iceServers: [],
      iceUseDefaultStunServer: false,
      // werift gathers no loopback address by itself.
      iceAdditionalHostAddresses: hostname === 'localhost' || isLoopback(hostname) ? ['127.0.0.1'] : [],
      bandwidthEstimator: 'none',
    });
    const media = new MediaStream();
    const tracks: Call['tracks'] = {};
    for (const kind of sound ? (['video', 'audio'] as const) : (['video'] as const)) {
      const transceiver = connection.addTransceiver(kind, { direction: 'sendonly' });
      transceiver.sender.setStreams([media]);
      transceiver.sender.onKeyFrameRequest.subscribe(this.requestKeyframe);
      tracks[kind] = new TrackSender(transceiver);
    }
    return { connection, tracks, ended: new AbortController() };
  }

  /** The answer. Neither `fetch`'s messages nor the server's are passed on, because both may repeat the URL. */
  async #offer(call: Call): Promise<string> {
    const response = await fetch(this.#endpoint, {
      method: 'POST',
      headers: { ...this.#headers, 'content-type': 'application/sdp' },
      body: call.connection.localDescription!.sdp,
      signal: call.ended.signal,
    }).catch((error: Error) => {
      const { code = 'no reply' } = (error.cause ?? {}) as NodeJS.ErrnoException;
      throw new Error(code === 'ECONNREFUSED' ? 'the connection was refused' : `the request failed (${code})`);
    });
    const { ok, status, headers, url } = response;
    const location = headers.get('location');
    if (ok && location && URL.canParse(location, url)) call.session = new URL(location, url);
    if (ok && headers.get('content-type')?.startsWith('application/sdp')) return response.text();
    await response.body?.cancel();
    if (status === 401 || status === 403) throw new Error('the login or the key was refused');
    throw new Error(ok ? 'the URL is no WHIP endpoint' : `the server answered with HTTP status ${status}`);
  }
}
