/** The form in which the format's own words are compared: `read_only`, `Read-Only` and `readOnly` are one word. */
export function spelling(word: string): string {
  return word.toLowerCase().replace(/[ _-]/g, "");
}

/** The one of `words` that `text` spells. */
export function spelled<Word extends string>(text: string, words: readonly Word[]): Word | undefined {
  const wanted = spelling(text);
  return words.find((word) => spelling(word) === wanted);
}
