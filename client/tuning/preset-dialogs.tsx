import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Saved } from '../../server/http/schemas.ts';
import { api, type ApiError, call } from '../connection/api.ts';
import { Dialog } from '../ui/dialog.tsx';
import { toast } from '../ui/toast.tsx';

interface Props {
  readonly name: string;
  onClose(): void;
}

const NAME_IN_USE = 412;
const presetPath = (name: string): string => `api/presets/${encodeURIComponent(name)}`;

/** Only the server knows whether a name is in use, since its config file may have been edited a moment ago. */
export function SavePreset(props: Props & { readonly chain: Chain; onSaved(name: string): void }): JSX.Element {
  const typed = useSignal(props.name);
  const inUse = useSignal<string | undefined>(undefined);
  const name = typed.value.trim();
  const overwrite = name === inUse.value;

  async function run(): Promise<void> {
    const path = `${presetPath(name)}?overwrite=${overwrite}`;
    const { file } = await api<Saved>('PUT', path, { chain: props.chain }).catch((error: ApiError) => {
      if (error.status !== NAME_IN_USE) throw error;
      inUse.value = name;
      throw new Error(`${error.message}. Replace it, for every camera that uses it, or choose another name`);
    });
    props.onSaved(name);
    toast(`Saved ${name} in ${file}`);
  }

  const action = { label: overwrite ? 'Replace' : 'Save', danger: overwrite, run };
  return (
    <Dialog title="Save as a preset" action={action} onClose={props.onClose}>
      <label class="field">
        Name
        <input
          name="name"
          required
          maxLength={64}
          autocomplete="off"
          value={typed.value}
          onInput={(event) => (typed.value = event.currentTarget.value)}
          // A second Enter must not answer a question that the user has not seen.
          onKeyDown={(event) => overwrite && event.key === 'Enter' && event.preventDefault()}
        />
      </label>
      <p class="hint">
        Every camera can use it, and so can <code>imenhance process --preset</code>.
      </p>
    </Dialog>
  );
}

export function DeletePreset({ name, onClose }: Props): JSX.Element {
  const action = { label: 'Delete', danger: true, run: () => call('DELETE', presetPath(name)) };
  return (
    <Dialog title={`Delete the preset ${name}?`} action={action} onClose={onClose}>
      <p class="hint">It is taken out of the config file.</p>
    </Dialog>
  );
}
