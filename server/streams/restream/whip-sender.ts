import { unescape } from 'node:querystring';
import { text } from 'node:stream/consumers';
import { MediaStream, RTCPeerConnection, RTCRtpCodecParameters, useH264, useOPUS } from 'werift';
import { explainConnecting } from '../../../pipeline/live/tls/certificate.ts';
import { now } from '../../../pipeline/live/clock.ts';
import type { Announcement, RestreamChunk } from '../../../pipeline/live/restream/chunks.ts';
import type { NetworkSource } from '../../../pipeline/live/sources/source.ts';
import { isLoopback } from '../../access/other-sites.ts';
import { SDP } from '../../webrtc/offer.ts';
import { asBuffer, videoPayloads } from '../../webrtc/payloads.ts';
import { TrackSender } from '../../webrtc/track-sender.ts';
import { httpRequest, type RequestOptions } from './http-request.ts';
import type { Sender } from './sender.ts';

/** A server sends a report every second or so, and answers a consent check every five. */
const SILENT_SECONDS = 8;
const GOODBYE_MS = 1000;

interface Call {
  readonly connection: RTCPeerConnection;
  readonly ended: AbortController;
  readonly tracks: Partial<Record<RestreamChunk['track'], TrackSender>>;
  session?: URL;
  watchdog?: NodeJS.Timeout;
}

/** Sends to a WHIP endpoint. A URL's `user:password@` is a Basic login, and `token@` a bearer token. */
export class WhipSender implements Sender {
  /** UDP waits for nobody. */
  readonly behind = 0;
  readonly #endpoint: URL;
  readonly #credentials: Pick<RequestOptions, 'origin' | 'authorization' | 'fingerprint'>;
  #call?: Call;
  readonly #requestKeyframe: () => void;

  constructor({ urls: [url], fingerprint }: NetworkSource, requestKeyframe: () => void) {
    this.#requestKeyframe = requestKeyframe;
    this.#endpoint = new URL(url);
    const [user, password] = [this.#endpoint.username, this.#endpoint.password].map((part) => unescape(part));
    const token = user || password;
    const basic = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
    const authorization = user && password ? basic : token && `Bearer ${token}`;
    this.#credentials = { origin: this.#endpoint.origin, authorization, fingerprint };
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

  send(chunk: RestreamChunk): void {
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
    const goodbye = { ...this.#credentials, method: 'DELETE', signal: AbortSignal.timeout(GOODBYE_MS) } as const;
    if (session)
      await httpRequest(session, goodbye).then(
        ({ response }) => response.destroy(),
        () => {},
      );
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
      transceiver.sender.onKeyFrameRequest.subscribe(this.#requestKeyframe);
      tracks[kind] = new TrackSender(transceiver);
    }
    return { connection, tracks, ended: new AbortController() };
  }

  /** The answer. The server's own words are not passed on, because they may repeat the URL. */
  async #offer(call: Call): Promise<string> {
    const { sdp } = call.connection.localDescription!;
    const offer = { ...this.#credentials, method: 'POST', sdp, signal: call.ended.signal } as const;
    const { response, location } = await httpRequest(this.#endpoint, offer).catch((error: Error) => {
      throw new Error(explainConnecting(error).message);
    });
    const { statusCode: status = 0, headers } = response;
    const ok = status >= 200 && status < 300;
    if (ok) call.session = location;
    if (ok && headers['content-type']?.startsWith(SDP)) return text(response);
    response.destroy();
    if (status === 401 || status === 403) throw new Error('the login or the key was refused');
    throw new Error(ok ? 'the URL is no WHIP endpoint' : `the server answered with HTTP status ${status}`);
  }
}
