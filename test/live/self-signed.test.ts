import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { selfSigned } from '../../pipeline/live/tls/self-signed.ts';

test('a certificate is signed by its own key, and is for its names alone', async () => {
  const { cert, key } = await selfSigned(['cam.local', '192.168.1.9', '::1']);
  const parsed = new X509Certificate(cert);
  expect([parsed.verify(parsed.publicKey), parsed.checkPrivateKey(createPrivateKey(key))]).toEqual([true, true]);
  expect(['cam.local', 'other'].map((name) => parsed.checkHost(name))).toEqual(['cam.local', undefined]);
  expect(['192.168.1.9', '::1', '10.0.0.1'].map((ip) => parsed.checkIP(ip))).toEqual(['192.168.1.9', '::1', undefined]);
  expect(parsed.validToDate - parsed.validFromDate).toBeLessThan(825 * 86_400_000);
});
