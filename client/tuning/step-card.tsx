import { ArrowDown, ArrowUp, ChevronRight, PenTool, RotateCcw, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { StageInfo, Step } from '../../pipeline/chain/chain.ts';
import { Button } from '../ui/button.tsx';
import { title } from '../ui/format.ts';
import { Parameter, type Value } from './parameter.tsx';

interface Props {
  readonly step: Step;
  readonly stage: StageInfo;
  /** What resetting goes back to. */
  readonly usual: Step;
  /** Tells it from other steps of the same stage. */
  readonly name: string;
  readonly open: boolean;
  /** Whether it is being drawn on the picture. */
  readonly drawn: boolean;
  readonly first: boolean;
  readonly last: boolean;
  onToggle(): void;
  onDraw(): void;
  onChange(step: Step): void;
  onMove(by: number): void;
  onRemove(): void;
}

/** Drawn again only when it has changed, so that dragging a slider costs one card and not the whole chain. */
export function StepCard(props: Props): JSX.Element {
  const latest = useRef(props);
  latest.current = props;
  // Functions are left out of JSON.
  return useMemo(() => card(props, latest), [JSON.stringify(props)]);
}

/** One step of the chain, with the parameters that apply to it as it is set. */
function card(
  { step, stage, usual, name, open, drawn, first, last }: Props,
  on: { readonly current: Props },
): JSX.Element {
  const label = title(name);
  const parameters = Object.entries(stage.parameters).filter(([, { when = {} }]) =>
    Object.entries(when).every(([other, wanted]) => step[other] === wanted),
  );
  return (
    <li class={`step ${step.bypass ? 'bypassed' : ''}`} aria-label={label} data-step={name}>
      <header>
        <button
          type="button"
          class="fold"
          aria-expanded={open}
          title={stage.summary}
          onClick={() => on.current.onToggle()}
        >
          <ChevronRight size={14} aria-hidden />
          {label}
        </button>
        <div class="tools">
          <Button
            class="up"
            icon={ArrowUp}
            label={`Move ${name} up`}
            disabled={first}
            onClick={() => on.current.onMove(-1)}
          />
          <Button
            class="down"
            icon={ArrowDown}
            label={`Move ${name} down`}
            disabled={last}
            onClick={() => on.current.onMove(1)}
          />
          <Button icon={RotateCcw} label={`Reset ${name}`} onClick={() => on.current.onChange(usual)} />
          <Button icon={Trash2} label={`Remove ${name}`} onClick={() => on.current.onRemove()} />
        </div>
        <input
          type="checkbox"
          role="switch"
          aria-label={`Run ${name}`}
          title={step.bypass ? 'Bypassed' : 'Switch off to bypass'}
          checked={!step.bypass}
          onChange={(event) => on.current.onChange({ ...step, bypass: event.currentTarget.checked ? undefined : true })}
        />
      </header>
      {open && (
        <div class="parameters">
          {stage.drawing && (
            <Button class="draw" icon={PenTool} pressed={drawn} onClick={() => on.current.onDraw()}>
              Draw on the picture
            </Button>
          )}
          {parameters.map(([key, info]) => (
            <Parameter
              key={key}
              name={key}
              info={info}
              value={step[key] as Value}
              usual={usual[key] as Value}
              onChange={(value) => value !== step[key] && on.current.onChange({ ...step, [key]: value })}
            />
          ))}
        </div>
      )}
    </li>
  );
}
