import { useSignal } from '@preact/signals';
import { BookmarkPlus, Terminal, Trash2 } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Finding } from '../../pipeline/signal/findings.ts';
import type { ExportedChain } from '../../server/http/control/export-chain.ts';
import { ask, presets, caller, stageOf } from '../connection/channel.ts';
import type { Drawing } from '../drawing/drawing.ts';
import { Button } from '../ui/button.tsx';
import { Copyable } from '../ui/copyable.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Segments } from '../ui/segments.tsx';
import { report } from '../ui/toast.tsx';
import { ChainEditor } from './chain-editor.tsx';
import { baseOf, type Tuning } from './change.ts';
import { Findings } from './findings.tsx';
import { History } from './history.ts';
import { DeletePreset, SavePreset } from './preset-dialogs.tsx';
import { UndoButtons } from './undo-buttons.tsx';

export type { Tuning };

interface Props {
  readonly tuning: Tuning;
  readonly findings: readonly Finding[];
  readonly drawing: Drawing;
  /** More buttons for the foot of the panel. */
  readonly children?: ComponentChildren;
  /** It may resolve to false, for a change that was refused. */
  onChange(tuning: Tuning, from: Tuning): unknown;
}

/** Masks belong to what the camera sees, so no change of preset, and no undoing of one, takes them away. */
function keepingMasks(present: Chain, next: Chain): Chain {
  const others = next.map((step) => JSON.stringify(step));
  return [...present.filter((step) => stageOf(step).hides && !others.includes(JSON.stringify(step))), ...next];
}

export function TuningPanel({ tuning, findings, drawing, children, onChange }: Props): JSX.Element {
  const { chain, preset } = tuning;
  const dialog = useSignal<'save' | ExportedChain | undefined>(undefined);
  const deleting = useSignal<string | undefined>(undefined);
  const close = (): void => (dialog.value = deleting.value = undefined);
  const history = useMemo(() => new History(), []);
  const basePreset = baseOf(tuning);
  const origin = presets.value.find(({ name }) => name === basePreset);
  const isOwn = origin && !origin.builtIn;
  const { canSave } = caller.value!;

  async function change(to: Tuning): Promise<void> {
    const made = { from: { chain, preset, basePreset }, to };
    history.add(made);
    if ((await onChange(to, made.from)) === false) history.drop(made);
  }

  const edit = (next: Chain): unknown => change({ chain: next, basePreset });
  useLayoutEffect(() => void (drawing.panel.value = { chain, change: edit }));

  const choose = (name: string, steps = presets.value.find((each) => each.name === name)!.chain): unknown =>
    change({ preset: name, chain: keepingMasks(chain, steps), chosen: true });
  const copy = (): unknown => ask({ type: 'export', chain }).then(({ exported }) => (dialog.value = exported), report);

  return (
    <aside class="tuning" aria-label="Tuning">
      <div class="scroller">
        <section class="presets">
          <header>
            <h2>Preset</h2>
            {!preset && <span class="edited">{origin ? `${origin.name}, edited` : 'Custom'}</span>}
            {preset && isOwn && canSave && (
              <Button icon={Trash2} label={`Delete the preset ${preset}`} onClick={() => (deleting.value = preset)} />
            )}
            <UndoButtons
              history={history}
              onChange={({ from, to }) =>
                onChange(from.chosen || to.chosen ? { ...to, chain: keepingMasks(chain, to.chain) } : to, from)
              }
            />
          </header>
          <Segments
            label="Preset"
            options={presets.value.map(({ name, summary }) => ({ value: name, label: name, hint: summary }))}
            value={preset}
            onChange={(name) => choose(name)}
          />
          {origin?.summary && <p class="hint">{origin.summary}</p>}
        </section>
        <ChainEditor chain={chain} origin={origin?.chain ?? []} drawing={drawing} onChange={edit} />
      </div>
      {/* Below the controls, which would move under the pointer as the list grows. */}
      <Findings findings={findings} />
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
        <SavePreset
          name={isOwn ? origin.name : ''}
          chain={chain}
          onSaved={(name) => choose(name, chain)}
          onClose={close}
        />
      )}
      {deleting.value && <DeletePreset name={deleting.value} onClose={close} />}
      {typeof dialog.value === 'object' && (
        <Dialog title="Copy these settings" onClose={close}>
          <Copyable label="Command" text={dialog.value.command} />
          <Copyable label="YAML" text={dialog.value.yaml} />
        </Dialog>
      )}
    </aside>
  );
}
