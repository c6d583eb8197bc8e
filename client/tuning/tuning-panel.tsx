import { useSignal } from '@preact/signals';
import { BookmarkPlus, Terminal, Trash2 } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Saved } from '../../server/http/schemas.ts';
import type { ExportedChain } from '../../server/http/control/export-chain.ts';
import { api, call } from '../connection/api.ts';
import { ask, presets, caller } from '../connection/channel.ts';
import { Button } from '../ui/button.tsx';
import { Copyable } from '../ui/copyable.tsx';
import { Dialog, type Fields } from '../ui/dialog.tsx';
import { Segments } from '../ui/segments.tsx';
import { report, toast } from '../ui/toast.tsx';
import { ChainEditor } from './chain-editor.tsx';

/** A chain, and the preset that it is, if it is one. */
export interface Tuning {
  readonly chain: Chain;
  readonly preset?: string;
}

interface Props {
  readonly tuning: Tuning;
  /** More buttons for the foot of the panel. */
  readonly children?: ComponentChildren;
  onChange(tuning: Tuning): void;
}

const presetPath = (name: string): string => `api/presets/${encodeURIComponent(name)}`;

export function TuningPanel({ tuning: { chain, preset }, children, onChange }: Props): JSX.Element {
  const dialog = useSignal<'save' | 'delete' | ExportedChain | undefined>(undefined);
  const close = (): void => (dialog.value = undefined);
  const lastPreset = useRef(preset);
  lastPreset.current = preset ?? lastPreset.current;
  const origin = presets.value.find(({ name }) => name === lastPreset.current);
  const isOwn = origin && !origin.builtIn;
  const { canSave } = caller.value!;

  async function save(fields: Fields): Promise<void> {
    const name = fields.name.trim();
    const { file } = await api<Saved>('PUT', presetPath(name), { chain });
    onChange({ chain, preset: name });
    toast(`Saved ${name} in ${file}`);
  }

  const copy = (): unknown => ask({ type: 'export', chain }).then(({ exported }) => (dialog.value = exported), report);

  return (
    <aside class="tuning" aria-label="Tuning">
      <div class="scroller">
        <section class="presets">
          <header>
            <h2>Preset</h2>
            {!preset && <span class="edited">{origin ? `${origin.name}, edited` : 'Custom'}</span>}
            {preset && isOwn && canSave && (
              <Button icon={Trash2} label={`Delete the preset ${preset}`} onClick={() => (dialog.value = 'delete')} />
            )}
          </header>
          <Segments
            label="Preset"
            options={presets.value.map(({ name, summary }) => ({ value: name, label: name, hint: summary }))}
            value={preset}
            onChange={(name) =>
              onChange({ preset: name, chain: presets.value.find((each) => each.name === name)!.chain })
            }
          />
          {origin?.summary && <p class="hint">{origin.summary}</p>}
        </section>
        <ChainEditor chain={chain} origin={origin?.chain ?? []} onChange={(next) => onChange({ chain: next })} />
      </div>
      <footer>
        <Button icon={BookmarkPlus} disabled={!canSave} onClick={() => (dialog.value = 'save')}>
          Save preset
        </Button>
        <Button icon={Terminal} onClick={copy}>
          Copy as…
        </Button>
        {children}
      </footer>
      {dialog.value === 'save' && (
        <Dialog title="Save as a preset" action={{ label: 'Save', run: save }} onClose={close}>
          <label class="field">
            Name
            <input name="name" required maxLength={64} autocomplete="off" defaultValue={isOwn ? origin.name : ''} />
          </label>
          <p class="hint">
            Every camera can use it, and so can <code>imenhance process --preset</code>.
          </p>
        </Dialog>
      )}
      {dialog.value === 'delete' && (
        <Dialog
          title={`Delete the preset ${lastPreset.current}?`}
          action={{ label: 'Delete', danger: true, run: () => call('DELETE', presetPath(lastPreset.current!)) }}
          onClose={close}
        >
          <p class="hint">It is taken out of the config file.</p>
        </Dialog>
      )}
      {typeof dialog.value === 'object' && (
        <Dialog title="Copy these settings" onClose={close}>
          <Copyable label="Command" text={dialog.value.command} />
          <Copyable label="YAML" text={dialog.value.yaml} />
        </Dialog>
      )}
    </aside>
  );
}
