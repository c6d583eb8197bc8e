/* node-av has no subtitle codecs. The text formats differ only in framing and markup, so they are converted here. */

export type TextFormat = 'mov_text' | 'subrip' | 'webvtt';

/** 3GPP TS 26.245's sample description: centred at the bottom, white Serif of size 16. */
export const MOV_TEXT_HEADER = Buffer.from(
  '0000000001ff000000000000000000000000000000000001' + '0010ffffffff' + '00000012667461620001000105' + '5365726966',
  'hex',
);

const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&nbsp;': '\u00a0' };

const READERS: Record<string, (data: Buffer) => string> = {
  text: (data) => data.toString(),
  subrip: (data) => data.toString().replace(/<\/?(?:[bius]|font)\b[^>]*>|\{\\[^}]*\}/gi, ''),
  webvtt: (data) =>
    data
      .toString()
      .replace(/<[^>]*>/g, '')
      .replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? ''),
  mov_text: (data) => (data.length < 2 ? '' : data.toString('utf8', 2, 2 + data.readUInt16BE())),
  // The text follows eight fields.
  ass: (data) =>
    data
      .toString()
      .replace(/^(?:[^,]*,){8}|\{[^}]*\}/g, '')
      .replace(/\\n/gi, '\n')
      .replaceAll('\\h', '\u00a0'),
};

export function isTextSubtitle(codec: string): boolean {
  return Object.hasOwn(READERS, codec);
}

/** A cue's words, without styling, in another format. Undefined for an empty cue. */
export function convertCue(data: Buffer, from: string, to: TextFormat): Buffer | undefined {
  const text = READERS[from](data).replaceAll('\r', '').replaceAll('\0', '').trim();
  if (!text) return undefined;
  if (to === 'subrip') return Buffer.from(text);
  if (to === 'webvtt')
    return Buffer.from(text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'));
  const cue = Buffer.alloc(2 + Math.min(Buffer.byteLength(text), 0xffff));
  cue.writeUInt16BE(cue.write(text, 2));
  return cue;
}
