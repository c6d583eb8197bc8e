/** Control characters in a file name must not move the terminal's cursor or break the line. */
export function oneLine(text: string): string {
  return text.trim().replace(/\p{Cc}+/gu, ' ');
}

/** One line for a fault of the input or the system; a stack only for a fault of ours. */
export function reportError(error: unknown): void {
  const expected = error instanceof Error && (error.name === 'InputError' || 'code' in error);
  console.error(expected ? `error: ${oneLine(error.message)}` : error);
}
