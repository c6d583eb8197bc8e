/** A raw source with the time drawn into each frame as a barcode, and the code that reads it back in a browser. */
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createDemoScene } from '../../dist/pipeline/live/sources/demo/scene.js';

/** Milliseconds modulo 2^16, along the top sixteenth of the picture. */
const BITS = 16;

/** Serves YUV4MPEG over TCP at 30 fps: the demo scene, at a size that divides 1280x720. */
export async function clockCamera({ width, height }: { width: number; height: number }) {
  const draw = createDemoScene();
  const step = 1280 / width;
  const frames = Array.from({ length: 30 }, (_, index) =>
    Buffer.concat(
      draw(index / 30).planes.map(({ data, stride }) =>
        new Uint8Array(data.length / step ** 2).map(
          (_, at) => data[step * (Math.floor(at / (stride / step)) * stride + (at % (stride / step)))],
        ),
      ),
    ),
  );
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    socket.write(`YUV4MPEG2 W${width} H${height} F30:1 Ip A1:1 C420jpeg\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const start = performance.now();
  let timer: NodeJS.Timeout;
  (function send(index: number) {
    const frame = Buffer.concat([Buffer.from('FRAME\n'), frames[index % frames.length]]);
    const [luma, time] = [frame.subarray(6), Date.now()];
    for (let bit = 0; bit < BITS; bit++)
      luma.fill((time >> bit) & 1 ? 90 : 16, (bit * width) / BITS, ((bit + 1) * width) / BITS);
    for (let y = 1; y < height / 16; y++) luma.copyWithin(y * width, 0, width);
    // A camera does not queue frames for a reader that is slow.
    for (const socket of sockets) if (socket.writableLength < frame.length) socket.write(frame);
    timer = setTimeout(send, start + ((index + 1) * 1000) / 30 - performance.now(), index + 1);
  })(0);

  return {
    url: `tcp://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]() {
      clearTimeout(timer);
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}

/** Evaluate this in the page to give each of a player's frames its `delay` in milliseconds. */
export const readClock = (id: string) => `{
  const context = new OffscreenCanvas(${BITS}, 1).getContext('2d', { willReadFrequently: true });
  peers.all['${id}'].inspect = (video) => {
    const shown = Date.now();
    context.drawImage(video, 0, video.videoHeight / 40, video.videoWidth, 1, 0, 0, ${BITS}, 1);
    const { data } = context.getImageData(0, 0, ${BITS}, 1);
    let time = 0;
    for (let bit = 0; bit < ${BITS}; bit++) time |= (data[4 * bit + 1] > 60) << bit;
    return { delay: (shown - time) & ${2 ** BITS - 1}, green: data[1] };
  };
}; 0`;
