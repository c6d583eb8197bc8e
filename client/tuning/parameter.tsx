import { useSignal } from '@preact/signals';
import { RotateCcw } from 'lucide-preact';
import type { JSX } from 'preact';
import { useId } from 'preact/hooks';
import type { ParameterInfo } from '../../pipeline/stages/stage.ts';
import { Button } from '../ui/button.tsx';
import { title } from '../ui/format.ts';
import { Segments } from '../ui/segments.tsx';
import { inRange, type NumberInfo, onStep, toPosition, toValue } from './taper.ts';

export type Value = string | number | boolean;

interface Props<Info = ParameterInfo, Type = Value> {
  readonly name: string;
  readonly info: Info;
  readonly value: Type;
  /** What the reset button goes back to. */
  readonly usual: Type;
  onChange(value: Value): void;
}

const STEP_KEYS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};

/** The control for one parameter, made from its schema alone. */
export function Parameter(props: Props): JSX.Element {
  const { name, info, value, usual, onChange } = props;
  const id = useId();
  const label = title(name);
  const reset = (): void => {
    onChange(usual);
    document.getElementById(id)?.focus();
  };
  return (
    <div class={`parameter ${info.kind}`} title={info.meaning}>
      <label for={id}>{label}</label>
      {value !== usual && <Button class="reset" icon={RotateCcw} label={`Reset ${name}`} onClick={reset} />}
      {info.kind === 'number' && <Slider {...(props as Props<NumberInfo, number>)} id={id} />}
      {info.kind === 'switch' && (
        <input
          id={id}
          type="checkbox"
          role="switch"
          checked={value === true}
          onChange={(event) => onChange(event.currentTarget.checked)}
        />
      )}
      {info.kind === 'choice' && (
        <Segments<Value>
          label={label}
          options={info.choices.map((each) => ({ value: each, label: title(String(each)) }))}
          value={value}
          onChange={onChange}
        />
      )}
      {info.kind === 'points' && <Field id={id} value={String(value)} placeholder="x,y x,y x,y" onCommit={onChange} />}
      {info.kind === 'file' && (
        <Field id={id} value={String(value)} placeholder="A file in the media folder" onCommit={onChange} />
      )}
    </div>
  );
}

function Slider({ id, name, info, value, usual, onChange }: Props<NumberInfo, number> & { id: string }): JSX.Element {
  const unit = info.unit.replace(/^x\b/, '×');
  const [position, origin] = [value, info.min < 0 ? 0 : info.min].map((each) => toPosition(info, each));
  const percent = (share: number): string => `${100 * share}%`;

  function nudge(event: KeyboardEvent): void {
    if (!(event.key in STEP_KEYS)) return;
    event.preventDefault();
    onChange(onStep(info, value + STEP_KEYS[event.key] * info.step * (event.shiftKey ? 10 : 1)));
  }

  // At its default a stage may drop out of the compiled chain, so a drag that only passes it would stall twice.
  function drag(event: Event & { readonly currentTarget: HTMLInputElement }): void {
    const next = toValue(info, event.currentTarget.valueAsNumber);
    if (next !== info.default || event.type === 'change') onChange(next);
  }

  function type(text: string): void {
    const typed = Number.parseFloat(text.replace(',', '.'));
    if (Number.isFinite(typed)) onChange(inRange(info, typed));
  }

  return (
    <>
      <span class="amount">
        <Field label={`${title(name)} value`} value={String(value)} numeric onCommit={type} />
        <span>{unit}</span>
      </span>
      <input
        id={id}
        type="range"
        min={0}
        max={1}
        step="any"
        value={position}
        aria-valuetext={`${value} ${unit}`.trim()}
        style={{ '--from': percent(Math.min(origin, position)), '--to': percent(Math.max(origin, position)) }}
        onInput={drag}
        onChange={drag}
        onKeyDown={nudge}
        onDblClick={() => onChange(usual)}
      />
    </>
  );
}

interface FieldProps {
  readonly id?: string;
  readonly label?: string;
  readonly value: string;
  readonly placeholder?: string;
  readonly numeric?: boolean;
  onCommit(text: string): void;
}

/** Text that takes effect on Enter or on leaving it. Until then, news from the server does not overwrite it. */
function Field({ label, value, numeric, onCommit, ...rest }: FieldProps): JSX.Element {
  const typed = useSignal<string | undefined>(undefined);
  const commit = (): void => {
    if (typed.value !== undefined) onCommit(typed.value);
    typed.value = undefined;
  };
  const onKey = (event: KeyboardEvent): void => {
    // While text is being typed, Ctrl+Z is the field's own.
    if (typed.value !== undefined && (event.ctrlKey || event.metaKey)) event.stopPropagation();
    if (event.key === 'Enter') commit();
    if (event.key === 'Escape') typed.value = undefined;
  };
  return (
    <input
      {...rest}
      type="text"
      aria-label={label}
      inputMode={numeric ? 'decimal' : 'text'}
      autocomplete="off"
      spellcheck={false}
      value={typed.value ?? value}
      onInput={(event) => (typed.value = event.currentTarget.value)}
      onBlur={commit}
      onKeyDown={onKey}
    />
  );
}
