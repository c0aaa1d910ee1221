const COMMENT_OR_TEXT = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\[^]|[^`\\])*`?/g;

/** JavaScript source with comments and strings replaced by spaces. A quote inside a regex literal can mislead it. */
export function codeOnly(source: string): string {
  return source.replace(COMMENT_OR_TEXT, (text) => text.replace(/[^\n]/g, " "));
}
