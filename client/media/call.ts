import { call } from '../connection/api.ts';

/** ICE takes well under a second where it works. Browsers go on trying for 15 to 30. */
const CONNECT_MS = 6000;

/** What was on offer when signalling worked and media did not. */
export interface Blockage {
  readonly candidates: readonly { readonly address: string; readonly port: number }[];
  readonly hasRelay: boolean;
}

export interface CallEnd {
  readonly error?: Error;
  readonly blockage?: Blockage;
}

/** One WHEP or WHIP session. Add its transceivers, then `start` it. */
export class Call {
  readonly connection = new RTCPeerConnection({ bundlePolicy: 'max-bundle' });
  readonly #open = new AbortController();
  #session?: string;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #onEnd: (end: CallEnd) => void;

  /** `onEnd` fires at most once, and not for `close`. */
  constructor(onEnd: (end: CallEnd) => void) {
    this.#onEnd = onEnd;
    addEventListener('pagehide', () => this.#end({}), { signal: this.#open.signal });
  }

  start(endpoint: string): void {
    this.#negotiate(endpoint).catch((error: Error) => this.#end({ error }));
  }

  /** Closing the connection tells the server. Until media flows that may not reach it, so a DELETE goes first. */
  close(): void {
    this.#open.abort();
    clearTimeout(this.#timer);
    const hangUp = (): void => this.connection.close();
    if (this.#session) call('DELETE', this.#session).then(hangUp, hangUp);
    else hangUp();
    this.#session = undefined;
  }

  #end(end: CallEnd): void {
    if (this.#open.signal.aborted) return;
    this.close();
    this.#onEnd(end);
  }

  async #negotiate(endpoint: string): Promise<void> {
    const { connection } = this;
    const offer = await connection.createOffer();
    const response = await call('POST', endpoint, offer.sdp, 'application/sdp');
    const answer = await response.text();
    const session = (this.#session = new URL(response.headers.get('location')!, response.url).href);
    if (this.#open.signal.aborted) return this.close();
    // Gathering starts with the local description, so the answer's ICE servers are in time and OPTIONS is not needed.
    const iceServers = parseIceServers(response.headers.get('link') ?? '');
    connection.setConfiguration({ ...connection.getConfiguration(), iceServers });
    // A server behind NAT must send first, so it needs our candidates. Without ICE servers it only answers.
    connection.onicecandidate = ({ candidate }) => {
      if (!candidate?.candidate || iceServers.length === 0) return;
      call('PATCH', session, `a=${candidate.candidate}\r\n`, 'application/trickle-ice-sdpfrag').catch(() => {});
    };

    const hasRelay = iceServers.some(({ urls }) => String(urls).startsWith('turn'));
    let end: CallEnd = { blockage: { candidates: parseCandidates(answer), hasRelay } };
    this.#timer = setTimeout(() => this.#end(end), CONNECT_MS);
    connection.onconnectionstatechange = () => {
      if (['disconnected', 'failed'].includes(connection.connectionState)) this.#end(end);
      if (connection.connectionState !== 'connected') return;
      clearTimeout(this.#timer);
      this.#session = undefined;
      end = {};
    };
    await connection.setLocalDescription(offer);
    await connection.setRemoteDescription({ type: 'answer', sdp: answer });
    const { transport } = connection.getReceivers()[0];
    transport?.addEventListener('statechange', () => transport.state === 'closed' && this.#end({}));
  }
}

function parseCandidates(sdp: string): Blockage['candidates'] {
  const lines = sdp.matchAll(/^a=candidate:\S+ 1 udp \d+ (\S+) (\d+) typ host/gim);
  return [...lines].map(([, address, port]) => ({ address, port: Number(port) }));
}

function parseIceServers(links: string): RTCIceServer[] {
  const link = /<(.+?)>; rel="ice-server"(?:; username=("(?:[^"\\]|\\.)*"); credential=("(?:[^"\\]|\\.)*"))?/g;
  return [...links.matchAll(link)].map(([, urls, username, credential]) =>
    username ? { urls, username: JSON.parse(username), credential: JSON.parse(credential) } : { urls },
  );
}
