import { Download } from 'lucide-preact';
import type { JSX } from 'preact';
import type { Job } from '../../server/http/schemas.ts';
import { signedUrl } from '../connection/address.ts';
import { Button, type ButtonProps } from '../ui/button.tsx';
import { clock, dimensions, fileSize } from '../ui/format.ts';

export function jobPath(id: string, rest = ''): string {
  return `api/jobs/${encodeURIComponent(id)}${rest}`;
}

export function isBusy({ state }: Job): boolean {
  return state === 'queued' || state === 'running';
}

/** Milliseconds until jobs are worth another look. */
export function pollInterval(...jobs: readonly Job[]): number {
  return jobs.some(isBusy) ? 400 : 10_000;
}

export function describeMedia({ media, bytes }: Job): string {
  return [
    dimensions(media),
    ...(media.duration ? [clock(media.duration, media.duration < 10 ? 1 : 0)] : []),
    fileSize(bytes),
  ].join(' · ');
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

export function JobProgress({ job }: { readonly job: Job }): JSX.Element {
  return <Progress label={job.state === 'queued' ? 'Waiting for its turn' : 'Processing'} share={job.fraction} />;
}

export function DownloadButton({ job, ...props }: ButtonProps & { readonly job: Job }): JSX.Element {
  const href = signedUrl(jobPath(job.id, '/result'), { download: 'true' });
  return <Button icon={Download} href={href} download={job.result!.name} {...props} />;
}
