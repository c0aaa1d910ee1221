/**
 * `text` as a path with no `.`, empty or inner `..` steps, with either kind of slash. It takes linear time, which
 * `node:path` does not on a long run of `../`.
 */
export function lexicalPath(text: string): string {
  const names: string[] = [];
  for (const name of text.split(/[/\\]/)) {
    if (name === ".." && names.length > 0 && names.at(-1) !== "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return /^[/\\]/.test(text) ? `/${names.filter((name) => name !== "..").join("/")}` : names.join("/");
}
