import { fstatSync } from 'node:fs';
import { isWildcard, networkHosts, urlOf } from '../server/http/addresses.ts';
import type { Server } from '../server/server.ts';

/** The mode bits that let a file's group, or everybody, read it. */
const READ_BY_OTHERS = 0o044;

/** Whether standard output is kept where other users can read it: in systemd's journal, or in such a file. */
function outputIsShared(): boolean {
  const output = fstatSync(process.stdout.fd, { bigint: true });
  const isJournal = process.env.JOURNAL_STREAM === `${output.dev}:${output.ino}`;
  return isJournal || (output.isFile() && (Number(output.mode) & READ_BY_OTHERS) !== 0);
}

/** The page's addresses, this machine's first. A link that crosses the network is HTTPS, unless a proxy decides that. */
function addresses({ url, certificate, service: { config } }: Server): string[] {
  const port = Number(new URL(url).port || (config.tls ? 443 : 80));
  const remote = certificate ? networkHosts(config).map((host) => urlOf('https', host, port)) : [];
  const local = certificate && !isWildcard(config.host) ? remote[0] : url;
  return [...new Set([local, ...(config.publicUrl ? [config.publicUrl] : remote)])];
}

/** What the server prints once it listens. Its links sign in, unless the user gave the token or others could read it. */
export function welcome(server: Server): string[] {
  const { url, generatedToken, tokenIsKept, certificate, streams, service } = server;
  const withheld = tokenIsKept && outputIsShared();
  const fragment = generatedToken && !withheld ? `#token=${generatedToken}` : '';
  const pages = addresses(server).map((base) => `${base.replace(/\/+$/, '')}/${fragment}`);
  return [
    ...streams
      .list()
      .slice(0, 1)
      .map(({ status }) => `engine: ${status.engine}`),
    ...streams.list().map(({ name, status }) => {
      const whip = status.source === 'whip' ? `, WHIP at ${url}/whip/${name}` : '';
      return `stream ${name}: WHEP at ${url}/whep/${name}${whip}`;
    }),
    ...pages.map((page, index) => `${index === 0 ? 'open' : '  or'} ${page}`),
    ...(certificate?.selfSigned && !service.config.publicUrl
      ? [
          'The certificate is self-signed, so a browser warns of it. Its SHA-256 fingerprint is',
          `  ${certificate.fingerprint}`,
        ]
      : []),
    ...(withheld
      ? [
          `Others can read this output, so the token is left out. \`imenhance token\` prints it, from ${service.state.path}`,
        ]
      : []),
  ];
}
