import { useSignal } from '@preact/signals';
import { X } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Button } from './button.tsx';
import { sentence } from './format.ts';

interface Props {
  readonly title: string;
  readonly children: ComponentChildren;
  /** The main button. The dialog closes when `run` resolves, and shows why if it rejects. */
  readonly action?: { readonly label: string; readonly danger?: boolean; run(fields: Fields): Promise<unknown> };
  onClose(): void;
}

export type Fields = Readonly<Record<string, string>>;

/** A modal form, open for as long as it is rendered. */
export function Dialog({ title, children, action, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const busy = useSignal(false);
  const error = useSignal('');
  useLayoutEffect(() => dialog.current!.showModal(), []);
  const close = (): void => dialog.current?.close();

  async function submit(form: HTMLFormElement): Promise<void> {
    if (!action || busy.value) return;
    [busy.value, error.value] = [true, ''];
    await action
      .run(Object.fromEntries(new FormData(form)) as Fields)
      .then(close, ({ message }: Error) => (error.value = sentence(message)));
    busy.value = false;
  }

  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form
        aria-busy={busy.value}
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        {error.value && (
          <p class="problem" role="alert">
            {error}
          </p>
        )}
        {action && (
          <div class="actions">
            <Button onClick={close}>Cancel</Button>
            <Button submit look={action.danger ? 'danger' : 'primary'}>
              {action.label}
              {busy.value && '…'}
            </Button>
          </div>
        )}
        <Button class="close" icon={X} label="Close" onClick={close} />
      </form>
    </dialog>
  );
}
