import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { stageOf } from '../connection/channel.ts';
import { stepNames } from '../tuning/change.ts';
import type { Subject } from './backdrop.ts';
import { Board } from './board.tsx';
import type { Drawing } from './drawing.ts';

interface Props {
  readonly drawing: Drawing;
  readonly subject: Subject;
  /** The page's own viewer. While a step is drawn it shows the result beside the board, where there is room. */
  readonly children: ComponentChildren;
}

export function DrawingArea({ drawing, subject, children }: Props): JSX.Element {
  const name = drawing.step.value;
  const panel = name === undefined ? undefined : drawing.panel.value;
  const index = panel ? stepNames(panel.chain).indexOf(name!) : -1;
  const step = panel?.chain[index];
  useEffect(() => void (step || (drawing.step.value = undefined)), [step]);

  function close(): void {
    drawing.step.value = undefined;
    document.querySelector<HTMLElement>('.step .draw[aria-pressed="true"]')?.focus();
  }

  return (
    <div class={step ? 'pictures drawing' : 'pictures'}>
      {step && (
        <Board
          key={name}
          {...{ name: name!, step, subject }}
          stage={stageOf(step)}
          onChange={(changed) => panel.change(panel.chain.with(index, changed))}
          onClose={close}
        />
      )}
      {children}
    </div>
  );
}
