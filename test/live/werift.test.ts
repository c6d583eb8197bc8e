/** What docs/dependencies.md lists for werift, and no other test would notice. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { classes, Message, methods, parseMessage, RTCPeerConnection, useH264 } from 'werift';
import { MediaNetwork } from '../../server/webrtc/network.ts';
import { parseOffer } from '../../server/webrtc/offer.ts';
import { Peer } from '../../server/webrtc/peer.ts';
import { freePort } from '../support/processes.ts';
import { until } from '../support/wait.ts';

/** With a port range, werift's own socket takes the checks. */
async function answered() {
  const port = await freePort();
  const network = await MediaNetwork.open('127.0.0.1', { port: 0, portRange: [port, port + 1] });
  const client = new RTCPeerConnection({
    codecs: { video: [useH264()] },
    iceServers: [],
    iceUseDefaultStunServer: false,
    iceUseIpv4: false,
    iceUseIpv6: false,
    iceAdditionalHostAddresses: ['127.0.0.1'],
  });
  client.addTransceiver('video', { direction: 'sendonly' });
  await client.setLocalDescription(await client.createOffer());
  const peer = new Peer(network, parseOffer(client.localDescription.sdp, 'sendonly'), {});
  await peer.accept();
  const sdp = await peer.answer();
  return { peer, client, sdp, [Symbol.asyncDispose]: () => Promise.all([peer.close(), client.close()]) };
}

test('we are the DTLS server, and media counts as a sign of life', async () => {
  await using ends = await answered();
  expect(ends.sdp).toContain('a=setup:passive');
  await ends.client.setRemoteDescription({ type: 'answer', sdp: ends.sdp });
  await until('the connection', () => ends.peer.connection.connectionState === 'connected');
  const { nominated } = ends.peer.connection.iceTransports[0].connection;
  const before = nominated.packetsReceived;
  for (let sent = 0; sent < 20; sent++) await ends.client.iceTransports[0].connection.send(Buffer.alloc(40, 0xff));
  await until('the count', () => nominated.packetsReceived >= before + 20);
});

test('a check with the wrong password gets no success, and one with the right password does', async () => {
  await using ends = await answered();
  const [, port] = /127\.0\.0\.1 (\d+) typ host/.exec(ends.sdp);
  const { localUsername, localPassword, remoteUsername } = ends.peer.connection.iceTransports[0].connection;
  await using socket = createSocket('udp4');
  const checks = ['wrong', localPassword].map((password) => {
    const check = new Message(methods.BINDING, classes.REQUEST);
    check.setAttribute('USERNAME', `${localUsername}:${remoteUsername}`).setAttribute('PRIORITY', 1);
    socket.send(check.addMessageIntegrity(Buffer.from(password)).addFingerprint().bytes, Number(port), '127.0.0.1');
    return check.transactionIdHex;
  });
  const [reply] = await once(socket, 'message');
  expect(parseMessage(reply).transactionIdHex).toBe(checks[1]);
});
