import { fstatSync } from 'node:fs';
import { isLoopback } from '../server/access/other-sites.ts';
import type { Server } from '../server/server.ts';
import { localAddresses } from '../server/webrtc/network.ts';

/** The mode bits that let a file's group, or everybody, read it. */
const READ_BY_OTHERS = 0o044;

/** Whether standard output is kept where other users can read it: in systemd's journal, or in such a file. */
function outputIsShared(): boolean {
  const output = fstatSync(process.stdout.fd, { bigint: true });
  const isJournal = process.env.JOURNAL_STREAM === `${output.dev}:${output.ino}`;
  return isJournal || (output.isFile() && (Number(output.mode) & READ_BY_OTHERS) !== 0);
}

/** What the server prints once it listens. Its links sign in, unless the user gave the token or others could read it. */
export function welcome({ url, generatedToken, tokenIsKept, streams, service }: Server): string[] {
  const { host, publicUrl } = service.config;
  const withheld = tokenIsKept && outputIsShared();
  const page = (base: string): string =>
    `${base.replace(/\/+$/, '')}/${generatedToken && !withheld ? `#token=${generatedToken}` : ''}`;
  const lan = ['0.0.0.0', '::'].includes(host)
    ? localAddresses().filter((each) => each.includes('.') && !isLoopback(each))
    : [];
  const others = publicUrl ? [publicUrl] : lan.map((address) => url.replace('localhost', address));
  return [
    ...streams
      .list()
      .slice(0, 1)
      .map(({ status }) => `engine: ${status.engine}`),
    ...streams.list().map(({ name, status }) => {
      const whip = status.source === 'whip' ? `, WHIP at ${url}/whip/${name}` : '';
      return `stream ${name}: WHEP at ${url}/whep/${name}${whip}`;
    }),
    `open ${page(url)}`,
    ...others.map((other) => `  or ${page(other)}`),
    ...(withheld
      ? [
          `Others can read this output, so the token is left out. \`imenhance token\` prints it, from ${service.state.path}`,
        ]
      : []),
  ];
}
