import { batch, signal } from '@preact/signals';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { Size } from '../../pipeline/frame/format.ts';
import type { Finding } from '../../pipeline/signal/findings.ts';
import { call } from '../connection/api.ts';
import { latestOnly } from '../ui/latest.ts';

/** One frame of an uploaded file, before and after. The two change together, so they always show the same moment. */
export class FilePreview {
  readonly shown = signal<{ before: HTMLImageElement; after: HTMLImageElement; size: Size } | undefined>(undefined);
  /** In the frame that is shown. */
  readonly findings = signal<readonly Finding[]>([]);
  readonly error = signal<Error | undefined>(undefined);
  /** The server's name for the original that is shown. Most changes of the chain leave that as it is. */
  #beforeName: string | null = null;
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
  }

  readonly show = latestOnly(async (request: { time: number; chain: Chain }) => {
    try {
      const response = await call('POST', this.#path, request);
      const [name, after] = [response.headers.get('imenhance-before'), await decode(response, 'The enhanced picture')];
      let before = name !== null && name === this.#beforeName && this.shown.peek()?.before;
      before ||= await decode(await call('POST', this.#path, { ...request, before: true }), 'The original');
      this.#beforeName = name;
      const shown = { before, after, size: { width: after.naturalWidth, height: after.naturalHeight } };
      const findings = JSON.parse(response.headers.get('imenhance-findings') ?? '[]');
      batch(() => ([this.shown.value, this.findings.value, this.error.value] = [shown, findings, undefined]));
    } catch (error) {
      batch(() => ([this.findings.value, this.error.value] = [[], error as Error]));
    }
  });
}

export async function decode(response: Response, alt: string): Promise<HTMLImageElement> {
  const src = URL.createObjectURL(await response.blob());
  const image = Object.assign(new Image(), { src, alt, draggable: false });
  await image.decode().finally(() => URL.revokeObjectURL(src));
  return image;
}
