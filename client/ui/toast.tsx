import { signal } from '@preact/signals';
import { CircleAlert, CircleCheck } from 'lucide-preact';
import type { JSX } from 'preact';
import { sentence } from './format.ts';

const SECONDS = { done: 4, fault: 9 };
const current = signal<{ text: string; kind: keyof typeof SECONDS } | undefined>(undefined);
let timer: ReturnType<typeof setTimeout> | undefined;

export function toast(text: string, kind: keyof typeof SECONDS = 'done'): void {
  current.value = { text, kind };
  clearTimeout(timer);
  timer = setTimeout(() => (current.value = undefined), SECONDS[kind] * 1000);
}

/** For `catch`: says why an action failed. */
export function report({ message }: Error): void {
  toast(sentence(message), 'fault');
}

export function Toast(): JSX.Element {
  const shown = current.value;
  const Icon = shown?.kind === 'fault' ? CircleAlert : CircleCheck;
  return (
    <div role="status">
      {shown && (
        <p class={`toast ${shown.kind}`}>
          <Icon size={16} aria-hidden />
          {shown.text}
        </p>
      )}
    </div>
  );
}
