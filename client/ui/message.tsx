import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';

interface Props {
  /** Without one, a spinner. */
  readonly icon?: LucideIcon;
  readonly title: string;
  readonly detail?: ComponentChildren;
  readonly fault?: boolean;
  /** Buttons. */
  readonly children?: ComponentChildren;
}

/** What stands in the place of content that is missing, loading or broken. */
export function Message({ icon: Icon, title, detail, fault, children }: Props): JSX.Element {
  return (
    <div class={`message ${fault ? 'fault' : ''}`} role="status">
      {Icon ? (
        <span class="emblem">
          <Icon size={22} aria-hidden />
        </span>
      ) : (
        <span class="spinner" />
      )}
      <strong>{title}</strong>
      {detail && <p>{detail}</p>}
      {children && <div class="actions">{children}</div>}
    </div>
  );
}
