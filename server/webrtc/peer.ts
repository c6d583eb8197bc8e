import { EventEmitter } from 'node:events';
import { type Connection, parseMessage, type PeerConfig, RTCPeerConnection } from 'werift';
import { now } from '../../pipeline/live/clock.ts';
import { isLoopback } from '../access/other-sites.ts';
import { Refusal } from '../refusal.ts';
import { localAddresses, type MediaNetwork } from './network.ts';
import type { Offer } from './offer.ts';

const CANDIDATE = /^a=candidate:.*\r?\n/gm;
/** A dead STUN or TURN server holds up an answer this long. OBS waits 8 s. */
const GATHER_SECONDS = 2;

interface Events {
  /** Fires once, when media can flow. */
  connect: [];
  close: [];
}

/** The WebRTC connection of a viewer or a publisher: ICE, DTLS, and freeing it when the other end is gone. */
export class Peer extends EventEmitter<Events> {
  readonly connection: RTCPeerConnection;
  /** The address that its sockets are bound to. */
  readonly #host: string;
  /** With no STUN or TURN server to use, we only answer checks, and so send nothing to an address that an offer names. */
  readonly #lite: boolean;
  readonly #timer: NodeJS.Timeout;
  #heardAt = now();
  #packets = 0;
  #closed?: Promise<void>;
  readonly #network: MediaNetwork;
  readonly #offer: Offer;

  constructor(network: MediaNetwork, offer: Offer, config: Partial<PeerConfig>) {
    super();
    this.#network = network;
    this.#offer = offer;
    const { iceServers = [], portRange, tcp = false, timeoutSeconds = 15 } = network.options;
    // Firefox ignores loopback candidates, so it gets a socket on every address, which answers this machine alone.
    const widened = isLoopback(network.host) && /^o=mozilla/m.test(offer.sdp);
    this.#host = widened ? '0.0.0.0' : network.host;
    this.#lite = iceServers.length === 0;
    this.connection = new RTCPeerConnection({
      ...config,
      codecs: offer.codecs,
      bundlePolicy: 'max-bundle',
      iceLite: this.#lite,
      iceServers: [...iceServers],
      iceUseDefaultStunServer: false,
      iceStunGatherTimeout: GATHER_SECONDS,
      iceTurnConnectTimeout: GATHER_SECONDS,
      // One socket. `answer` writes a candidate for each address at which it can be reached.
      iceUseIpv4: false,
      iceUseIpv6: false,
      iceAdditionalHostAddresses: [this.#host],
      iceUseTcp: tcp,
      icePortRange: portRange && [...portRange],
      iceFilterStunResponse: (check, [address]) => {
        if (widened && !localAddresses().includes(address)) return false;
        // werift answers a check without looking at its signature.
        const { localPassword } = this.connection.iceTransports[0].connection;
        if (!parseMessage(check.bytes, Buffer.from(localPassword))) return false;
        if (this.connection.connectionState === 'connected') this.#heardAt = now();
        return true;
      },
    });
    let connected = false;
    this.connection.connectionStateChange.subscribe((state) => {
      if (state === 'failed' || state === 'closed') void this.close();
      if (state !== 'connected' || connected) return;
      connected = true;
      this.emit('connect');
    });
    this.#timer = setInterval(() => this.#checkSilence(timeoutSeconds), 1000);
  }

  /** Applies the offer, which creates the transceivers. */
  async accept(): Promise<void> {
    const sdp = this.#offer.sdp.replaceAll(CANDIDATE, (line) => (this.#wants(line) ? line : ''));
    try {
      await this.connection.setRemoteDescription({
        type: 'offer',
        sdp: sdp.replaceAll(/^a=end-of-candidates\s*/gm, ''),
      });
    } catch (error) {
      await this.close();
      throw new Refusal(400, `the offer cannot be used: ${(error as Error).message}`);
    }
    for (const transport of this.connection.dtlsTransports) {
      // As the DTLS server we choose the cipher, AES-GCM, and the handshake starts sooner.
      if (!/^a=setup:passive/m.test(sdp)) transport.role = 'server';
      transport.onStateChange.subscribe((state) => state === 'closed' && void this.close());
      if (this.#host === this.#network.host)
        this.#network.sharedPort?.join(transport.iceTransport.connection as Connection);
    }
  }

  /** The SDP answer, with all candidates. `reachedAt` is the local address of the HTTP connection. */
  async answer(reachedAt?: string): Promise<string> {
    await this.connection.setLocalDescription(await this.connection.createAnswer());
    const { sdp } = this.connection.localDescription!;
    if (!/^a=candidate:\S+ 1 udp .* typ host/m.test(sdp)) throw new Refusal(503, 'no UDP port is free for media');
    const addresses = await this.#network.addresses(this.#host, reachedAt);
    return sdp.replaceAll(CANDIDATE, (line) => {
      const [, component, transport, priority, tail] = /^\S+ (\d) (\S+) (\d+) \S+ (\d+ typ host.*)/s.exec(line) ?? [];
      if (!tail) return line;
      const copy = (address: string, index: number): string =>
        `a=candidate:${transport}${index} ${component} ${transport} ${Number(priority) - 256 * index} ${address} ${tail}`;
      return addresses.map(copy).join('');
    });
  }

  /** Takes an `application/trickle-ice-sdpfrag` body. */
  async trickle(fragment: string): Promise<void> {
    const [, username] = /^a=ice-ufrag:(\S+)/m.exec(fragment) ?? [];
    if (username && !this.#offer.sdp.includes(`a=ice-ufrag:${username}`)) {
      throw new Refusal(422, 'ICE restarts are not supported: start a new session');
    }
    for (const line of `${fragment}\n`.match(CANDIDATE)?.filter((each) => this.#wants(each)) ?? []) {
      await this.connection.addIceCandidate({ candidate: line.slice(2).trim(), sdpMLineIndex: 0 }).catch(() => {
        throw new Refusal(400, 'a candidate is malformed');
      });
    }
  }

  close(): Promise<void> {
    this.#closed ??= Promise.resolve().then(() => {
      clearInterval(this.#timer);
      this.emit('close');
      return this.connection.close();
    });
    return this.#closed;
  }

  /** A `.local` name would start mDNS. The peer's own checks tell us that address anyway. */
  #wants(candidate: string): boolean {
    return !this.#lite && !candidate.includes('.local ');
  }

  /** Checks and media both count: ffmpeg's WHIP muxer sends no checks once it is connected. */
  #checkSilence(timeoutSeconds: number): void {
    const packets = this.connection.iceTransports[0]?.connection.nominated?.packetsReceived ?? 0;
    if (packets !== this.#packets && this.connection.connectionState === 'connected') this.#heardAt = now();
    this.#packets = packets;
    if (now() - this.#heardAt > timeoutSeconds) void this.close();
  }
}
