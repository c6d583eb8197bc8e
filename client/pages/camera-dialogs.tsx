import { useSignal } from '@preact/signals';
import type { JSX } from 'preact';
import { catalogue, presets, caller, streamNamed } from '../connection/channel.ts';
import { changeStream } from '../connection/stream-changes.ts';
import { Dialog, type Fields } from '../ui/dialog.tsx';
import { streamPath } from '../connection/address.ts';
import { call } from '../connection/api.ts';

interface Props {
  readonly name: string;
  onClose(): void;
}

/** The name that a typed one stands for, if it is free. */
function freeName(typed: string): string {
  const name = typed.trim().replaceAll(/\s+/g, '-');
  if (/^\.*$/.test(name)) throw new Error('a name needs a letter or a digit');
  if (streamNamed(name)) throw new Error(`there is already a camera named ${name}`);
  return name;
}

function NameField({ name }: Partial<Pick<Props, 'name'>>): JSX.Element {
  return (
    <label class="field">
      Name
      <input
        name="name"
        required
        maxLength={64}
        placeholder="front-door"
        autocomplete="off"
        autocapitalize="off"
        defaultValue={name}
      />
    </label>
  );
}

function SourceField(): JSX.Element {
  return (
    <>
      <label class="field">
        Source
        <input
          name="source"
          required
          placeholder="rtsp://user:password@192.168.1.20/stream"
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
        />
      </label>
      <p class="hint">
        An RTSP, RTMP, SRT or HTTP address, {caller.value!.mediaFolder && 'a file in the media folder, '}
        <code>whip</code> for an encoder that publishes here, or <code>demo</code>.
      </p>
    </>
  );
}

export function AddCamera({ onClose }: Pick<Props, 'onClose'>): JSX.Element {
  const preset = useSignal(catalogue.value!.defaultPreset);
  const run = async ({ name, source }: Fields): Promise<void> =>
    changeStream('PUT', streamPath(freeName(name)), { source, preset: preset.value });
  return (
    <Dialog title="Add a camera" action={{ label: 'Add', run }} onClose={onClose}>
      <NameField />
      <SourceField />
      <label class="field">
        Preset
        <select name="preset" value={preset.value} onChange={(event) => (preset.value = event.currentTarget.value)}>
          {presets.value.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </label>
    </Dialog>
  );
}

/** Mends a mistyped address or password, and keeps every other setting. */
export function ChangeSource({ name, onClose }: Props): JSX.Element {
  const run = ({ source }: Fields): Promise<void> => changeStream('PATCH', streamPath(name), { source });
  return (
    <Dialog title={`Change the source of ${name}`} action={{ label: 'Change', run }} onClose={onClose}>
      <SourceField />
      <p class="hint">Its tuning, recordings and links stay. A password is kept out of the config file.</p>
    </Dialog>
  );
}

export function RenameCamera({ name, onClose }: Props): JSX.Element {
  const run = async ({ name: typed }: Fields): Promise<unknown> =>
    typed === name || call('POST', streamPath(name, '/rename'), { name: freeName(typed) });
  return (
    <Dialog title={`Rename ${name}`} action={{ label: 'Rename', run }} onClose={onClose}>
      <NameField name={name} />
      <p class="hint">
        Its recordings and links follow it. Players and encoders that use its address need the new name.
      </p>
    </Dialog>
  );
}

export function RemoveCamera({ name, onClose }: Props): JSX.Element {
  const run = (): Promise<void> => changeStream('DELETE', streamPath(name));
  return (
    <Dialog title={`Remove ${name}?`} action={{ label: 'Remove', danger: true, run }} onClose={onClose}>
      <p class="hint">Its viewers are cut off, and its settings and links are deleted. Its recordings are kept.</p>
    </Dialog>
  );
}
