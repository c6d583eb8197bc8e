import type { Frame } from '../../frame/format.ts';
import type { Output, OutputContext } from './output.ts';

/**
 * One picture as it was decoded, for each request for a keyframe. Another process works on it, so the stream pays only
 * for a copy. It is not masked, so nothing may serve it as it is.
 */
export function originalOutput({ emit }: OutputContext<Frame>): Output {
  let wanted = true;
  return {
    requestKeyframe: () => (wanted = true),
    picture({ pair }) {
      if (!wanted || !pair) return;
      wanted = false;
      const { format, planes, time, pixelAspect } = pair.original;
      const copies = planes.map(({ data, stride }) => ({ data: new Uint8Array(data), stride }));
      emit({ format, planes: copies, time, pixelAspect });
    },
  };
}
