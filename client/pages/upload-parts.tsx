import { Download } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Upload } from '../../server/http/schemas.ts';
import { signedUrl } from '../connection/address.ts';
import { Button, type ButtonProps } from '../ui/button.tsx';
import { clock, dimensions, fileSize, sentence } from '../ui/format.ts';

export function uploadPath(id: string, rest = ''): string {
  return `api/jobs/${encodeURIComponent(id)}${rest}`;
}

export function isBusy({ state }: Upload): boolean {
  return state === 'queued' || state === 'running';
}

/** Milliseconds until uploads are worth another look. */
export function pollInterval(...uploads: readonly Upload[]): number {
  return uploads.some(isBusy) ? 400 : 10_000;
}

export function describeMedia({ media, bytes }: Upload): string {
  const length = media.duration && clock(media.duration, media.duration < 10 ? 1 : 0);
  return [dimensions(media), length, fileSize(bytes)].filter(Boolean).join(' · ');
}

const relative = new Intl.RelativeTimeFormat('en');

/** Each is used from two of it upwards. */
const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** A span and not a date, since the server's clock may be wrong. */
export function describeExpiry({ expiresIn = 0 }: Upload): string {
  const [unit, seconds] = UNITS.find(([, length]) => expiresIn >= 2 * length) ?? ['second', 1];
  return `Expires ${relative.format(Math.round(expiresIn / seconds), unit)}`;
}

export function Progress({ label, share }: { readonly label: string; readonly share: number }): JSX.Element {
  return (
    <div class="progress">
      <span>{label}</span>
      <b>{Math.floor(100 * share)}%</b>
      <progress aria-label={label} value={share} />
    </div>
  );
}

/** The progress of its job, or else what there is to say of it. */
export function UploadStatus({ upload }: { readonly upload: Upload }): JSX.Element {
  if (!isBusy(upload))
    return (
      <>
        <p>{upload.error ? sentence(upload.error) : describeMedia(upload)}</p>
        <p>{describeExpiry(upload)}</p>
      </>
    );
  return <Progress label={upload.state === 'queued' ? 'Waiting for its turn' : 'Processing'} share={upload.fraction} />;
}

export function DownloadButton({ upload, ...props }: ButtonProps & { readonly upload: Upload }): JSX.Element {
  const href = signedUrl(uploadPath(upload.id, '/result'), { download: 'true' });
  return <Button icon={Download} href={href} download={upload.result!.name} {...props} />;
}
