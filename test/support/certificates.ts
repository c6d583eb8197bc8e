import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';

export interface Certificate {
  /** The paths of PEM files. */
  cert: string;
  key: string;
  fingerprint: string;
}

/** Writes PATH.pem and PATH.key. `names` reads like `DNS:localhost`. Without an `issuer` it signs itself. */
export function issueCertificate(path: string, { names = '', issuer = undefined as Certificate | undefined } = {}) {
  const [cert, key] = [`${path}.pem`, `${path}.key`];
  const args = [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj'.split(' '),
    `/O=${path.split('/').at(-1)}`,
    ...(names ? ['-addext', `subjectAltName=${names}`] : []),
    ...(issuer ? ['-CA', issuer.cert, '-CAkey', issuer.key] : []),
  ];
  execFileSync('openssl', [...args, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  return { cert, key, fingerprint: new X509Certificate(readFileSync(cert)).fingerprint256 };
}
