import { useSignal } from '@preact/signals';
import { Save } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Saved, StreamInfo } from '../../server/http/schemas.ts';
import { streamPath } from '../connection/address.ts';
import { api } from '../connection/api.ts';
import { caller } from '../connection/channel.ts';
import type { Drawing } from '../drawing/drawing.ts';
import { Button } from '../ui/button.tsx';
import { report, toast } from '../ui/toast.tsx';
import type { Tuning } from './change.ts';
import { ChangeSender } from './change-sender.ts';
import { TuningPanel } from './tuning-panel.tsx';

/** Tunes a stream. The controls show this page's changes until the server has answered, and the server's state after. */
export function LiveTuning({
  stream,
  drawing,
}: {
  readonly stream: StreamInfo;
  readonly drawing: Drawing;
}): JSX.Element {
  const { name, chain, preset, basePreset, unsaved } = stream;
  const draft = useSignal<Tuning | undefined>(undefined);
  const sender = useMemo(() => new ChangeSender(name), [name]);

  async function change(to: Tuning, from: Tuning): Promise<boolean> {
    draft.value = to;
    const taken = await sender.send({ from, to });
    if (draft.value === to) draft.value = undefined;
    return taken;
  }

  async function save(): Promise<void> {
    await sender.settled();
    const { file } = await api<Saved>('POST', streamPath(name, '/save'));
    toast(`Saved ${name} in ${file}`);
  }

  const isUnsaved = unsaved.length > 0 || draft.value !== undefined;
  return (
    <TuningPanel
      tuning={draft.value ?? { chain, preset, basePreset }}
      findings={stream.findings}
      drawing={drawing}
      onChange={change}
    >
      <p class={`wide saving ${isUnsaved ? 'unsaved' : ''}`} aria-live="polite">
        {isUnsaved ? 'Unsaved changes: a restart would undo them' : 'No unsaved changes'}
      </p>
      <Button
        class="wide"
        look={isUnsaved ? 'primary' : undefined}
        icon={Save}
        disabled={!caller.value!.canSave}
        onClick={() => save().catch(report)}
      >
        Save for this camera
      </Button>
    </TuningPanel>
  );
}
