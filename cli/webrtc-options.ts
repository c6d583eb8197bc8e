import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../pipeline/input-error.ts';
import type { IceServer, WebRtcOptions } from '../server/webrtc/network.ts';
import { repeatable } from './repeatable.ts';

export interface WebRtcFlags {
  readonly udpPort?: number;
  readonly udpPorts?: [number, number];
  readonly announce?: string[];
  readonly iceTcp?: boolean;
  readonly iceServer?: string[];
}

/** The options that say how media reaches viewers. */
export function addWebRtcOptions(command: Command): Command {
  const range = new Option('--udp-ports <first-last>', 'give each viewer a port from this range instead');
  return command
    .option('--udp-port <number>', 'the UDP port that all viewers share (default: the same as --port)', parsePort)
    .addOption(range.argParser(parsePortRange).conflicts('udpPort'))
    .option(
      '--announce <address>',
      'an address that reaches this machine through NAT or Docker; repeatable',
      repeatable,
    )
    .option('--ice-tcp', 'also accept media over TCP, for networks that block UDP')
    .option('--ice-server <url>', 'stun:HOST:PORT or turn:USER:PASSWORD@HOST:PORT; repeatable', repeatable);
}

export function webRtcOptions({ udpPort, udpPorts, announce, iceTcp, iceServer }: WebRtcFlags): WebRtcOptions {
  return { port: udpPort, portRange: udpPorts, announce, tcp: iceTcp, iceServers: iceServer?.map(parseIceServer) };
}

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('A port is a number up to 65535.');
  return Number(text);
}

function parsePortRange(text: string): [number, number] {
  const ports = text.split('-').map(parsePort);
  if (ports.length !== 2 || !(ports[0] > 0 && ports[0] < ports[1]))
    throw new InvalidArgumentError('Write it as 50000-50100.');
  return [ports[0], ports[1]];
}

/** Not a commander parser, whose error would repeat the password. */
function parseIceServer(text: string): IceServer {
  const [, scheme, username, credential, address] =
    /^(stun|turns?):(?:\/\/)?(?:([^:]*):(.*)@)?([\w.:[\]?=-]+)$/.exec(text) ?? [];
  if (!address || (scheme !== 'stun' && username === undefined)) {
    throw new InputError('--ice-server takes stun:HOST:PORT, or turn:USER:PASSWORD@HOST:PORT or the same with turns:');
  }
  return { urls: `${scheme}:${address}`, username, credential };
}
