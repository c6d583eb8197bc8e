import { AVCOL_PRI_BT709, AVCOL_TRC_BT709 } from 'node-av/constants';
import { evenSize, type Size } from '../../frame/format.ts';
import { allocateFrame, type AvFrame, check, rational } from '../../ffmpeg/ffmpeg.ts';
import { colourTags, toAvFormat, WEB_VIDEO } from '../../ffmpeg/pixel-formats.ts';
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
  const frame = Object.assign(allocateFrame(), { width, height, format: toAvFormat(WEB_VIDEO) }, colourTags(WEB_VIDEO));
  Object.assign(frame, {
    colorPrimaries: AVCOL_PRI_BT709,
    colorTrc: AVCOL_TRC_BT709,
    timeBase: rational(VIDEO_TIME_BASE),
  });
  frame.sampleAspectRatio = rational({ num: 1, den: 1 });
  check(frame.getBuffer(), 'cannot allocate a frame');
  const [luma, ...chroma] = frame.data!;
  const [stride] = frame.linesize;
  luma.fill(LUMA.ground);
  for (const plane of chroma) plane.fill(128);
  const dot = Math.round(Math.min(width / 4 / WORD[0].length, height / 4 / WORD.length));
  const [left, top] = [(width - dot * WORD[0].length) >> 1, (height - dot * WORD.length) >> 1];
  for (let y = 0; y < dot * WORD.length; y++) {
    for (let x = 0; x < dot * WORD[0].length; x++) {
      if (WORD[Math.floor(y / dot)][Math.floor(x / dot)] === '#') luma[(top + y) * stride + left + x] = LUMA.ink;
    }
  }
  return frame;
}
