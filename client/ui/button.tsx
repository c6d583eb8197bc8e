import type { LucideIcon } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';

export interface ButtonProps {
  readonly icon?: LucideIcon;
  /** The name and tooltip of a button that has no text. */
  readonly label?: string;
  readonly look?: 'primary' | 'quiet' | 'danger';
  readonly class?: string;
  readonly pressed?: boolean;
  readonly disabled?: boolean;
  readonly submit?: boolean;
  /** Makes it a link. */
  readonly href?: string;
  readonly download?: string;
  readonly children?: ComponentChildren;
  onClick?(): void;
}

export function Button(props: ButtonProps): JSX.Element {
  const { icon: Icon, label, children, look = children ? undefined : 'quiet', href, download } = props;
  const common = {
    class: ['button', look, !children && 'square', props.class].filter(Boolean).join(' '),
    'aria-label': label,
    title: label,
    onClick: () => props.onClick?.(),
  };
  const content = (
    <>
      {Icon && <Icon size={16} aria-hidden />}
      {children && <span>{children}</span>}
    </>
  );
  return href ? (
    <a {...common} href={href} download={download}>
      {content}
    </a>
  ) : (
    <button
      {...common}
      type={props.submit ? 'submit' : 'button'}
      aria-pressed={props.pressed}
      disabled={props.disabled}
    >
      {content}
    </button>
  );
}
