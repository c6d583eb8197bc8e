import { TriangleAlert } from 'lucide-preact';
import type { JSX } from 'preact';
import { adviseOn } from '../media/advice.ts';
import type { Blockage } from '../media/call.ts';

export const FALLEN_BACK = 'WebRTC cannot connect, so this is MJPEG: slower, and without sound or before and after.';

/** Says that WebRTC media cannot connect, and what to do about it. */
export function Blocked({ blockage, title }: { readonly blockage: Blockage; readonly title: string }): JSX.Element {
  return (
    <details class="blocked">
      <summary>
        <TriangleAlert size={16} aria-hidden />
        <span role="status">{title}</span>
        <u>How to fix it</u>
      </summary>
      <ol>
        {adviseOn(blockage, location.hostname).map(({ text, option }) => (
          <li key={text}>
            {text} {option && <code>{option}</code>}
          </li>
        ))}
      </ol>
    </details>
  );
}
