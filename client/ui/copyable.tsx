import { useSignal } from '@preact/signals';
import { Check, Copy } from 'lucide-preact';
import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { Button } from './button.tsx';

/** Text with a button that copies it. */
export function Copyable({ label, text }: { readonly label: string; readonly text: string }): JSX.Element {
  const block = useRef<HTMLPreElement>(null);
  const copied = useSignal(false);

  async function copy(): Promise<void> {
    getSelection()?.selectAllChildren(block.current!);
    try {
      await navigator.clipboard.writeText(text);
      copied.value = true;
    } catch {
      // A page without HTTPS has no `navigator.clipboard`.
      copied.value = document.execCommand('copy');
    }
  }

  return (
    <div class="copyable">
      <h3>{label}</h3>
      <Button look="quiet" icon={copied.value ? Check : Copy} onClick={copy}>
        {copied.value ? 'Copied' : 'Copy'}
        <span class="unseen"> {label}</span>
      </Button>
      <pre ref={block} tabIndex={0} role="group" aria-label={label}>
        {text}
      </pre>
    </div>
  );
}
