import { useSignal } from '@preact/signals';
import { Check, ImageOff, Plus, RefreshCw, Trash2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { StageInfo, Step } from '../../pipeline/chain/chain.ts';
import { ZoomControls } from '../player/view-controls.tsx';
import { Viewer } from '../player/viewer.tsx';
import { Zoom } from '../player/zoom.ts';
import { stepNames } from '../tuning/change.ts';
import { Button } from '../ui/button.tsx';
import { sentence, title } from '../ui/format.ts';
import { Message } from '../ui/message.tsx';
import { Backdrop, type Subject } from './backdrop.ts';
import { Drag } from './drag.ts';
import { EstimateButton } from './estimate.tsx';
import { figureOf } from './figure-of.ts';
import type { Values } from './figure.ts';
import { Overlay } from './overlay.tsx';

interface Props {
  readonly name: string;
  readonly step: Step;
  readonly stage: StageInfo;
  readonly subject: Subject;
  onChange(step: Step): void;
  onClose(): void;
}

/** The corners of a polygon that the button adds, as shares of the view. */
const NEW_POLYGON = [0.35, 0.65];

/** One step's figure, over the picture that the step receives. */
export function Board(props: Props): JSX.Element {
  const { name, step, stage, subject } = props;
  const latest = useRef(props);
  latest.current = props;
  const root = useRef<HTMLElement>(null);
  /** What a figure marks that is no parameter of the stage: the region of an estimate. */
  const marks = useSignal<Values>({ x: 0, y: 0, width: 0, height: 0 });
  const selected = useSignal<string | undefined>(undefined);
  const news = useSignal('');
  const [zoom, backdrop, drag] = useMemo(() => [new Zoom(), new Backdrop(), new Drag(change)] as const, []);

  function change(values: Values): void {
    // An estimate may come after the board has closed, when the step is no longer known.
    if (!root.current) return;
    const { step: present, onChange } = latest.current;
    const changed = Object.entries(values).filter(([key, value]) => value !== present[key]);
    const { own, other = [] } = Object.groupBy(changed, ([key]) => (key in stage.parameters ? 'own' : 'other'));
    marks.value = { ...marks.value, ...Object.fromEntries(other) };
    if (own) onChange({ ...present, ...Object.fromEntries(own) });
  }

  const index = stepNames(subject.chain).indexOf(name);
  const refresh = (): void => void (index >= 0 && backdrop.show({ subject, step: name }));
  // A step's own values do not show in what it receives, but masks show everywhere.
  const cause = subject.chain.map((each, at) => (at !== index || stage.hides ? each : null));
  useEffect(refresh, [JSON.stringify(cause), subject.frame?.time]);

  useEffect(() => {
    function onKey({ key, target }: KeyboardEvent): void {
      if (key !== 'Escape' || drag.cancel()) return;
      if (!(target as Element).closest('dialog, input[type="text"]')) latest.current.onClose();
    }
    addEventListener('keydown', onKey);
    root.current!.scrollIntoView({ block: 'nearest' });
    root.current!.focus({ preventScroll: true });
    return () => (removeEventListener('keydown', onKey), drag.cancel());
  }, []);

  // The keyboard follows the selection, also to a handle that is new.
  useLayoutEffect(() => {
    const focused = document.activeElement!;
    if (focused !== document.body && !root.current!.querySelector('.frame')!.contains(focused)) return;
    const current = root.current!.querySelector<HTMLElement>('.handle[aria-current="true"]');
    if (current && (focused === document.body || focused.matches('.handle') || drag.draft.value))
      current.focus({ preventScroll: true });
  });

  const [shown, error] = [backdrop.shown.value, backdrop.error.value];
  const figure = shown && figureOf(stage, { ...marks.value, ...step, ...drag.draft.value }, shown.size);
  const handle = figure?.shapes.flatMap(({ handles }) => handles).find(({ label }) => label === selected.value);

  /** Takes the focus off the button, so that the selected handle gets it. */
  function act(values: Values, select?: string): void {
    if (select) (document.activeElement as HTMLElement).blur();
    else root.current!.focus();
    change(values);
    selected.value = select;
  }

  function add(): void {
    const [{ scale, x, y }, { width, height }] = [zoom.view.value, shown!.size];
    const [from, to] = NEW_POLYGON.map((at) => ({ x: ((at - x) / scale) * width, y: ((at - y) / scale) * height }));
    act(figure!.create(from, to)!, figure!.next);
  }

  const overlay = figure && <Overlay {...{ figure, zoom, drag, selected }} size={shown.size} onChange={change} />;
  return (
    <section ref={root} class="board" tabIndex={-1} aria-label={`Drawing ${name}`}>
      <Viewer layout="enhanced" zoom={zoom} size={shown?.displayed} after={shown?.image} overlay={overlay}>
        {!shown && (
          <div class="cover">
            {error ? (
              <Message icon={ImageOff} fault title="No picture to draw on" detail={sentence(error.message)} />
            ) : (
              <Message title="Taking a picture" />
            )}
          </div>
        )}
      </Viewer>
      <div class="drawing-tools">
        <p role="status">
          <b>{title(name.replace('#', ' '))}:</b> {news.value || figure?.hint}
        </p>
        {figure?.next && (
          <>
            <Button icon={Plus} label="Add a polygon" look="quiet" onClick={add}>
              Polygon
            </Button>
            <Button
              icon={Trash2}
              label={handle?.removal?.label ?? 'Delete'}
              disabled={!handle?.removal}
              onClick={() => act(handle!.removal!.values)}
            />
          </>
        )}
        {figure && stage.drawing!.shape === 'line' && (
          <EstimateButton
            subject={subject}
            region={marks.value}
            onFound={change}
            onNews={(text) => (news.value = text)}
          />
        )}
        {!subject.frame && <Button icon={RefreshCw} label="Take a new picture" onClick={refresh} />}
        <ZoomControls zoom={zoom} />
        <Button look="primary" icon={Check} onClick={props.onClose}>
          Done
        </Button>
      </div>
    </section>
  );
}
