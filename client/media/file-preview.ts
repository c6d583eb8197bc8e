import { batch, signal } from '@preact/signals';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Size } from '../../pipeline/frame/format.ts';
import { call } from '../connection/api.ts';
import { catalogue } from '../connection/channel.ts';
import { latestOnly } from '../ui/latest.ts';

interface Still {
  /** The request that it answers. */
  readonly key: string;
  readonly image: HTMLImageElement;
}

/** One frame of an uploaded file, before and after. The two change together, so they always show the same moment. */
export class FilePreview {
  readonly shown = signal<{ before: HTMLImageElement; after: HTMLImageElement; size: Size } | undefined>(undefined);
  readonly error = signal<Error | undefined>(undefined);
  #stills: readonly Still[] = [];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  readonly show = latestOnly(async ({ time, chain }: { time: number; chain: Chain }) => {
    const geometry = chain.filter(({ stage }) => catalogue.peek()!.geometry.includes(stage));
    try {
      const before = await this.#still({ time, chain: geometry }, 0);
      const after = await this.#still({ time, chain }, 1);
      this.#stills = [before, after];
      const size = { width: after.image.naturalWidth, height: after.image.naturalHeight };
      batch(
        () => ([this.shown.value, this.error.value] = [{ before: before.image, after: after.image, size }, undefined]),
      );
    } catch (error) {
      this.error.value = error as Error;
    }
  });

  async #still(request: object, side: 0 | 1): Promise<Still> {
    const key = JSON.stringify(request);
    if (this.#stills[side]?.key === key) return this.#stills[side];
    const src = URL.createObjectURL(await (await call('POST', this.#path, request)).blob());
    const image = Object.assign(new Image(), {
      src,
      alt: ['The original', 'The enhanced picture'][side],
      draggable: false,
    });
    await image.decode().finally(() => URL.revokeObjectURL(src));
    return { key, image };
  }
}
