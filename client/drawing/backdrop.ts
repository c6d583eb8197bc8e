import { batch, signal } from '@preact/signals';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Size } from '../../pipeline/frame/format.ts';
import { call } from '../connection/api.ts';
import { decode } from '../media/file-preview.ts';
import { latestOnly } from '../ui/latest.ts';

/** What is drawn on: a camera or an upload. */
export interface Subject {
  /** Its path in the API. */
  readonly path: string;
  /** The chain that the server goes by. A camera's follows the tuning panel's by a moment. */
  readonly chain: Chain;
  /** What each request must say of an upload. A camera has its own chain, and no time but the present. */
  readonly frame?: { readonly chain: Chain; readonly time: number };
}

interface Shown {
  readonly image: HTMLImageElement;
  /** In the pixels that the step counts in. */
  readonly size: Size;
  /** The same with square pixels. */
  readonly displayed: Size;
}

/** A frame with the geometry in which one step receives it. */
export class Backdrop {
  readonly shown = signal<Shown | undefined>(undefined);
  readonly error = signal<Error | undefined>(undefined);

  readonly show = latestOnly(async ({ subject, step }: { subject: Subject; step: string }) => {
    try {
      const response = await call('POST', `${subject.path}/backdrop`, { ...subject.frame, step });
      const image = await decode(response, `The picture that ${step} receives`);
      const size = { width: image.naturalWidth, height: image.naturalHeight };
      const displayed = { ...size, width: size.width * Number(response.headers.get('imenhance-pixel-aspect')) };
      batch(() => ([this.shown.value, this.error.value] = [{ image, size, displayed }, undefined]));
    } catch (error) {
      batch(() => ([this.shown.value, this.error.value] = [undefined, error as Error]));
    }
  });
}
