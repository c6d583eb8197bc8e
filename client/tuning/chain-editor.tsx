import { useSignal } from '@preact/signals';
import { Plus } from 'lucide-preact';
import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Chain, StageInfo, Step } from '../../pipeline/chain/chain.ts';
import { catalogue, stageOf } from '../connection/channel.ts';
import type { Drawing } from '../drawing/drawing.ts';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { title } from '../ui/format.ts';
import { stepNames } from './change.ts';
import { StepCard } from './step-card.tsx';

interface Props {
  readonly chain: Chain;
  /** The preset's chain, whose values the reset buttons go back to. */
  readonly origin: Chain;
  readonly drawing: Drawing;
  onChange(chain: Chain): void;
}

function defaultsOf({ name, parameters }: StageInfo): Step {
  return { stage: name, ...Object.fromEntries(Object.entries(parameters).map(([key, info]) => [key, info.default])) };
}

/** The chain's steps, top to bottom in the order in which they run. */
export function ChainEditor({ chain, origin, drawing, onChange }: Props): JSX.Element {
  const { stages, maxSteps } = catalogue.value!;
  const folded = useSignal<readonly string[]>([]);
  const adding = useSignal(false);
  const root = useRef<HTMLDivElement>(null);
  /** Where the keyboard goes on once the list has changed. */
  const focus = useRef('');
  useLayoutEffect(() => {
    if (!focus.current || adding.value) return;
    root.current!.querySelector<HTMLElement>(focus.current)?.focus();
    focus.current = '';
  });
  const [names, originNames] = [chain, origin].map((each) => stepNames(each).map((name) => name.replace('#', ' ')));

  function rearrange(next: Chain, index: number, part: string): void {
    focus.current = index in next ? `.step:nth-child(${index + 1}) ${part}` : '.add';
    onChange(next);
  }

  function move(from: number, by: number): void {
    const to = from + by;
    const part = to + by in chain ? (by < 0 ? '.up' : '.down') : '.fold';
    rearrange(chain.with(from, chain[to]).with(to, chain[from]), to, part);
  }

  function toggle(name: string): void {
    folded.value = folded.value.includes(name) ? folded.value.filter((each) => each !== name) : [...folded.value, name];
  }

  return (
    <div ref={root} class="chain">
      <ol aria-label="Stages">
        {chain.map((step, index) => {
          const name = names[index];
          const stage = stageOf(step);
          const id = stepNames(chain)[index];
          return (
            <StepCard
              key={name}
              {...{ step, stage, name }}
              usual={{ ...defaultsOf(stage), ...origin[originNames.indexOf(name)] }}
              open={!folded.value.includes(name)}
              drawn={drawing.step.value === id}
              onDraw={() => drawing.toggle(id)}
              first={index === 0}
              last={index === chain.length - 1}
              onToggle={() => toggle(name)}
              onChange={(changed) => onChange(chain.with(index, changed))}
              onMove={(by) => move(index, by)}
              onRemove={() => rearrange(chain.toSpliced(index, 1), index, '.fold')}
            />
          );
        })}
      </ol>
      {chain.length === 0 && <p class="hint">No stages: the picture passes through unchanged.</p>}
      <Button class="add" icon={Plus} disabled={chain.length >= maxSteps} onClick={() => (adding.value = true)}>
        Add a stage
      </Button>
      {adding.value && (
        <Dialog title="Add a stage" onClose={() => (adding.value = false)}>
          <div class="choices">
            {stages.map((stage) => (
              <button
                key={stage.name}
                type="button"
                onClick={() => {
                  adding.value = false;
                  const place = chain.findLastIndex((step) => stage.follows.includes(step.stage)) + 1;
                  rearrange(chain.toSpliced(place, 0, defaultsOf(stage)), place, '.fold');
                }}
              >
                <b>{title(stage.name)}</b> <span>{stage.summary}</span>
              </button>
            ))}
          </div>
        </Dialog>
      )}
    </div>
  );
}
