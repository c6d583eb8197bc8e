import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv4, isIPv6 } from 'node:net';
import {
  type Address,
  Candidate,
  candidateFoundation,
  candidatePriority,
  classes,
  type Connection,
  parseMessage,
  StunProtocol,
  type UdpTransport,
} from 'werift';

/** Room for a keyframe to each of many viewers at once. Linux may grant less, and macOS refuses much more. */
const BUFFER_BYTES = 2 << 20;
/** RFC 7983: a first byte above this is not STUN. */
const LAST_STUN_BYTE = 3;
const MAPPED = '::ffff:';

interface Member {
  readonly connection: Connection;
  readonly protocol: StunProtocol;
}

/**
 * One UDP port for every peer. A peer's first datagram is a STUN check that names it and proves its ICE password; its
 * address identifies it from then on.
 *
 * werift has no option for this. It does reuse a socket that an ICE connection already holds, as after an ICE restart,
 * so `join` hands it one through three private members. That is one reason why werift's version is pinned.
 */
export class SharedPort {
  readonly #members = new Set<Member>();
  readonly #routes = new Map<string, Member>();
  readonly #dualStack: boolean;
  readonly port: number;
  readonly #socket: Socket;
  readonly #host: string;

  private constructor(socket: Socket, host: string) {
    this.#socket = socket;
    this.#host = host;
    this.#dualStack = isIPv6(host);
    this.port = socket.address().port;
    socket.on('message', (data, from) => this.#receive(data, from));
    // A failed send is a lost packet, which ICE and NACK deal with.
    socket.on('error', () => {});
  }

  static async open(host: string, port: number): Promise<SharedPort> {
    const family = isIPv6(host) ? 6 : 4;
    const socket = createSocket({
      type: `udp${family}`,
      recvBufferSize: BUFFER_BYTES,
      sendBufferSize: BUFFER_BYTES,
      // Addresses are always numeric, and the default look-up costs every packet a tick.
      lookup: (address, _options, done) => done(null, address, family),
    });
    const listening = once(socket, 'listening');
    socket.bind(port, host);
    await listening.catch((error: unknown) => {
      socket.close();
      throw error;
    });
    return new SharedPort(socket, host);
  }

  /** Makes this port the connection's UDP host candidate, until the connection closes. Call it before gathering. */
  join(connection: Connection): void {
    const protocol = new StunProtocol();
    const member = { connection, protocol };
    const transport = {
      closed: false,
      address: this.#socket.address(),
      addressFamily: this.#dualStack ? 6 : 4,
      send: async (data: Buffer, [address, port]: Address): Promise<void> =>
        this.#socket.send(data, port, this.#dualStack && isIPv4(address) ? MAPPED + address : address),
      close: async (): Promise<void> => {
        transport.closed = true;
        this.#members.delete(member);
        for (const [key, owner] of this.#routes) if (owner === member) this.#routes.delete(key);
      },
    };
    protocol.transport = transport as unknown as UdpTransport;
    protocol.localIp = this.#host;
    const [foundation, priority] = [candidateFoundation('host', 'udp', this.#host), candidatePriority('host')];
    protocol.localCandidate = new Candidate(foundation, 1, 'udp', priority, this.#host, this.port, 'host');
    connection['ensureProtocol'](protocol);
    connection['protocols'].push(protocol);
    this.#members.add(member);
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.#socket.close(resolve));
  }

  #receive(data: Buffer, from: RemoteInfo): void {
    const address = from.address.startsWith(MAPPED) ? from.address.slice(MAPPED.length) : from.address;
    const key = `${address} ${from.port}`;
    const member = data[0] <= LAST_STUN_BYTE ? this.#addressee(data, key) : this.#routes.get(key);
    member?.protocol['datagramReceived'](data, [address, from.port]);
  }

  #addressee(stun: Buffer, key: string): Member | undefined {
    try {
      const message = parseMessage(stun);
      if (!message) return undefined;
      const members = [...this.#members];
      if (message.messageClass !== classes.REQUEST) {
        return members.find(({ protocol }) => message.transactionIdHex in protocol.transactions);
      }
      const username = message.getAttributeValue('USERNAME') as string;
      const member = members.find(
        ({ connection }) =>
          username.startsWith(`${connection.localUsername}:`) &&
          parseMessage(stun, Buffer.from(connection.localPassword)),
      );
      if (member) this.#routes.set(key, member);
      return member;
    } catch {
      return undefined;
    }
  }
}
