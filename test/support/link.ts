import { createSocket, type RemoteInfo } from 'node:dgram';
import { once } from 'node:events';

/**
 * A UDP relay that stands for a viewer's network, because few kernels in CI have netem. Change its fields at any time.
 * Toward the viewer it has a rate and a drop-tail queue; both ways it has a delay and seeded random loss.
 */
export async function openLink(serverPort: number) {
  const [near, far] = [createSocket('udp4'), createSocket('udp4')];
  for (const socket of [near, far]) {
    await once(socket.bind(0, '127.0.0.1'), 'listening');
    socket.setRecvBufferSize(4 << 20);
  }
  let closed = false;
  const link = {
    port: near.address().port,
    bitsPerSecond: Infinity,
    queueMs: 300,
    oneWayMs: 0,
    loss: 0,
    [Symbol.dispose]() {
      closed = true;
      near.close();
      far.close();
    },
  };
  let seed = 1;
  const lost = () => (seed = (seed * 48_271) % 0x7fffffff) / 0x7fffffff < link.loss;
  const delayLine = (send: (data: Buffer) => void) => {
    const waiting: { data: Buffer; due: number }[] = [];
    const flush = () => {
      while (!closed && waiting.length > 0 && waiting[0].due <= performance.now()) send(waiting.shift()!.data);
      if (!closed && waiting.length > 0) setTimeout(flush, waiting[0].due - performance.now());
    };
    return (data: Buffer, leaves: number) => {
      if (!lost() && waiting.push({ data, due: leaves + link.oneWayMs }) === 1) flush();
    };
  };

  let viewer: RemoteInfo;
  let busyUntil = 0;
  const toServer = delayLine((data) => far.send(data, serverPort, '127.0.0.1'));
  const toViewer = delayLine((data) => near.send(data, viewer.port, viewer.address));
  near.on('message', (data, from) => {
    viewer = from;
    toServer(data, performance.now());
  });
  far.on('message', (data) => {
    if (busyUntil - performance.now() > link.queueMs) return;
    busyUntil = Math.max(busyUntil, performance.now()) + (8000 * data.length) / link.bitsPerSecond;
    toViewer(data, busyUntil);
  });
  return link;
}
