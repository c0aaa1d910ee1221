/** Above this length `indexOf` can take quadratic time on repetitive text. */
const LONGEST_PLAIN = 200;

/** Every offset at which `wanted` starts in `text`, overlaps included, in linear time. */
export function* occurrences(text: string, wanted: string): Generator<number> {
  if (wanted.length <= LONGEST_PLAIN) {
    for (let at = -1; (at = text.indexOf(wanted, at + 1)) >= 0 && at < text.length;) yield at;
    return;
  }
  // Knuth, Morris and Pratt.
  const borders = new Int32Array(wanted.length);
  const extend = (matched: number, code: number) => {
    while (matched > 0 && wanted.charCodeAt(matched) !== code) matched = borders[matched - 1];
    return wanted.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let i = 1; i < wanted.length; i++) borders[i] = extend(borders[i - 1], wanted.charCodeAt(i));
  for (let i = 0, matched = 0; i < text.length; i++) {
    matched = extend(matched, text.charCodeAt(i));
    if (matched === wanted.length) yield i + 1 - matched;
  }
}
