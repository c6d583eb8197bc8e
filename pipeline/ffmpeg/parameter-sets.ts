/** By a unit's first byte: SPS and PPS, and for H.265 the VPS too. */
const IS_SET: Readonly<Record<string, (header: number) => boolean>> = {
  h264: (header) => [7, 8].includes(header & 0x1f),
  hevc: (header) => [32, 33, 34].includes(header >> 1),
};

/** The parameter sets of an Annex B keyframe, with their start codes. Empty if it has none. */
export function parameterSets(codec: string, keyframe: Uint8Array): Buffer {
  const [lead, ...units] = Buffer.from(keyframe).toString('latin1').split('\0\0\x01');
  const sets = lead === '' || lead === '\0' ? units.filter((unit) => IS_SET[codec]?.(unit.charCodeAt(0))) : [];
  // No unit ends in a zero: that is the first byte of a long start code.
  const trimmed = sets.map((unit) => (unit.endsWith('\0') ? unit.slice(0, -1) : unit));
  return Buffer.from(trimmed.map((unit) => `\0\0\0\x01${unit}`).join(''), 'latin1');
}
