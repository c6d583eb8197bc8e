import { useSignal } from '@preact/signals';
import { Save } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { ask, caller } from '../connection/channel.ts';
import { saveStream } from '../pages/camera-dialogs.tsx';
import { Button } from '../ui/button.tsx';
import { latestOnly } from '../ui/latest.ts';
import { report } from '../ui/toast.tsx';
import { type Tuning, TuningPanel } from './tuning-panel.tsx';

/** Changes that come faster than frames would cost the server work that nobody sees. */
const SPACING_MS = 30;

/** Tunes a stream. The controls show this page's changes until the server has answered, and the server's state after. */
export function LiveTuning({ stream }: { readonly stream: StreamInfo }): JSX.Element {
  const { name } = stream;
  const draft = useSignal<Tuning | undefined>(undefined);
  const send = useMemo(
    () =>
      latestOnly(async (tuning: Tuning) => {
        const { preset, chain } = tuning;
        const spaced = new Promise((resolve) => setTimeout(resolve, SPACING_MS));
        await ask({ type: 'tune', stream: name, ...(preset ? { preset } : { chain }) }).catch(report);
        if (draft.value === tuning) draft.value = undefined;
        await spaced;
      }),
    [name],
  );

  return (
    <TuningPanel tuning={draft.value ?? stream} onChange={(tuning) => send((draft.value = tuning))}>
      <Button
        class="wide"
        look="primary"
        icon={Save}
        disabled={!caller.value!.canSave}
        onClick={() => saveStream(name).catch(report)}
      >
        Save for this camera
      </Button>
    </TuningPanel>
  );
}
