import { type Signal, useSignal } from '@preact/signals';
import { Camera, Circle, Square, Volume2, VolumeX } from 'lucide-preact';
import type { JSX } from 'preact';
import type { RetentionInfo } from '../../server/http/retention-routes.ts';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { streamPath } from '../connection/address.ts';
import { call } from '../connection/api.ts';
import { setRecording } from '../connection/stream-changes.ts';
import { fetchRetention, RetentionDialog } from '../pages/retention-dialog.tsx';
import { Button } from '../ui/button.tsx';
import { report } from '../ui/toast.tsx';

interface Props {
  readonly stream: StreamInfo;
}

export function SoundButton({ stream, heard }: Props & { readonly heard: Signal<boolean> }): JSX.Element {
  return (
    <Button
      icon={heard.value ? Volume2 : VolumeX}
      label={stream.audio || heard.value ? 'Sound' : 'This stream has no sound'}
      pressed={heard.value}
      disabled={!stream.audio && !heard.value}
      onClick={() => (heard.value = !heard.value)}
    />
  );
}

/** The server's snapshot has the full size and no streaming artefacts. */
export function SnapshotButton({ stream }: Props): JSX.Element {
  async function save(): Promise<void> {
    const href = URL.createObjectURL(await (await call('GET', streamPath(stream.name, '/snapshot.jpg'))).blob());
    // Swedish dates are ISO 8601 in local time.
    const time = new Date().toLocaleString('sv').replaceAll(/[ :]/g, '-');
    Object.assign(document.createElement('a'), { href, download: `${stream.name}-${time}.jpg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const disabled = stream.state === 'offline' || stream.state === 'connecting';
  return <Button icon={Camera} label="Save a snapshot" disabled={disabled} onClick={() => save().catch(report)} />;
}

export function RecordButton({ stream: { name, recording } }: Props): JSX.Element {
  const on = recording.mode !== 'off';
  const asking = useSignal<RetentionInfo | undefined>(undefined);
  async function toggle(): Promise<void> {
    // If that cannot be found out, the recording's own status will say what is wrong.
    const retention = on ? undefined : await fetchRetention(name).catch(() => undefined);
    if (retention?.chosen === false) asking.value = retention;
    else await setRecording(name, !on);
  }
  return (
    <>
      <Button
        class="record"
        icon={on ? Square : Circle}
        label={on ? 'Stop recording' : 'Record'}
        onClick={() => toggle().catch(report)}
      />
      {asking.value && (
        <RetentionDialog
          retention={asking.value}
          action={{ label: 'Record', run: () => setRecording(name, true) }}
          onClose={() => (asking.value = undefined)}
        />
      )}
    </>
  );
}
