import type { LucideIcon } from 'lucide-preact';
import type { JSX } from 'preact';

export interface Segment<Value> {
  readonly value: Value;
  readonly label: string;
  readonly icon?: LucideIcon;
  readonly hint?: string;
}

interface Props<Value> {
  readonly label: string;
  readonly options: readonly Segment<Value>[];
  readonly value: Value | undefined;
  readonly class?: string;
  onChange(value: Value): void;
}

/** A row of buttons, of which at most one is down. */
export function Segments<Value>({ label, options, value, onChange, class: extra = '' }: Props<Value>): JSX.Element {
  return (
    <div class={`segments ${extra}`} role="group" aria-label={label}>
      {options.map(({ icon: Icon, ...option }) => (
        <button
          key={option.label}
          type="button"
          title={option.hint}
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {Icon && <Icon size={15} aria-hidden />}
          <span>{option.label}</span>
        </button>
      ))}
    </div>
  );
}
