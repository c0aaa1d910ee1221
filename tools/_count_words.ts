/** Counts runs of characters that are not white space, in text that arrives in pieces. */
export async function countWords(pieces: AsyncIterable<string>): Promise<number> {
  let words = 0;
  let inWord = false;
  for await (const piece of pieces) {
    if (piece === "") continue;
    words += (piece.match(/\S+/g)?.length ?? 0) - (inWord && /\S/.test(piece[0]) ? 1 : 0);
    inWord = /\S/.test(piece.at(-1)!);
  }
  return words;
}
