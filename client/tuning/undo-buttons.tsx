import { Redo2, Undo2 } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { Button } from '../ui/button.tsx';
import type { Change } from './change.ts';
import type { History } from './history.ts';

interface Props {
  readonly history: History;
  onChange(change: Change): void;
}

/** Undo and redo, as buttons, and as Ctrl+Z and Ctrl+Shift+Z or Ctrl+Y anywhere on the page but in a dialog. */
export function UndoButtons({ history, onChange }: Props): JSX.Element {
  function step(direction: 'undo' | 'redo'): void {
    const change = history.step(direction);
    if (change) onChange(change);
  }

  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (!event.repeat) history.startGesture();
      const key = event.key?.toLowerCase();
      const isShortcut = (event.ctrlKey || event.metaKey) && !event.altKey && (key === 'z' || key === 'y');
      if (!isShortcut || document.querySelector('dialog[open]')) return;
      event.preventDefault();
      step(key === 'y' || event.shiftKey ? 'redo' : 'undo');
    }
    const removed = new AbortController();
    addEventListener('keydown', onKey, { signal: removed.signal });
    addEventListener('pointerdown', () => history.startGesture(), { signal: removed.signal });
    return () => removed.abort();
  });

  return (
    <>
      <Button icon={Undo2} label="Undo" disabled={history.done.value.length === 0} onClick={() => step('undo')} />
      <Button icon={Redo2} label="Redo" disabled={history.undone.value.length === 0} onClick={() => step('redo')} />
    </>
  );
}
