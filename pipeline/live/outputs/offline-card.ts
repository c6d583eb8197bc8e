import { AVCOL_PRI_BT709, AVCOL_TRC_BT709 } from 'node-av/constants';
import { evenSize, type Size } from '../../frame/format.ts';
import { type AvFrame, rational } from '../../ffmpeg/ffmpeg.ts';
import { greyFrame } from '../../ffmpeg/hardware.ts';
import { VIDEO_TIME_BASE } from '../sources/feed.ts';

const WORD = [
  ' ###  ##### ##### #     ### #   # #####',
  '#   # #     #     #      #  ##  # #    ',
  '#   # #     #     #      #  ##  # #    ',
  '#   # ####  ####  #      #  # # # #### ',
  '#   # #     #     #      #  #  ## #    ',
  '#   # #     #     #      #  #  ## #    ',
  ' ###  #     #     ##### ### #   # #####',
];
const LUMA = { ground: 32, ink: 170 };

/** The picture that stands in for a lost source, so that no player shows a frozen frame as if it were live. */
export function drawOfflineCard(size: Size): AvFrame {
  const { width, height } = evenSize(size);
  const frame = Object.assign(greyFrame(width, height), {
    colorPrimaries: AVCOL_PRI_BT709,
    colorTrc: AVCOL_TRC_BT709,
    timeBase: rational(VIDEO_TIME_BASE),
    sampleAspectRatio: rational({ num: 1, den: 1 }),
  });
  const [luma] = frame.data!;
  const [stride] = frame.linesize;
  luma.fill(LUMA.ground);
  const dot = Math.round(Math.min(width / 4 / WORD[0].length, height / 4 / WORD.length));
  const [left, top] = [(width - dot * WORD[0].length) >> 1, (height - dot * WORD.length) >> 1];
  for (let y = 0; y < dot * WORD.length; y++) {
    for (let x = 0; x < dot * WORD[0].length; x++) {
      if (WORD[Math.floor(y / dot)][Math.floor(x / dot)] === '#') luma[(top + y) * stride + left + x] = LUMA.ink;
    }
  }
  return frame;
}
