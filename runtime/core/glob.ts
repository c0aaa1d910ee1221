// Glob libraries compile to regular expressions, which backtrack: `*a*a*a*a*b` would let a path hang the host. This
// matcher takes time proportional to pattern times text, whatever both hold.

const MOST_ALTERNATIVES = 256;

type Token = { kind: "star" } | { kind: "one"; accepts: (char: string) => boolean };
export type Matcher = (text: string) => boolean;

/** The form in which names are compared where letter case and Unicode composition must not matter. */
export function fold(text: string): string {
  return text.normalize("NFC").toLowerCase().replaceAll("ς", "σ");
}

export function hasGlobSyntax(pattern: string): boolean {
  return /[*?[{]/.test(pattern);
}

/** Matches `/`-separated paths. `*` and `?` stay within a name, `**` spans any number of names, dot files count. */
export function pathGlob(pattern: string, { ignoreCase = true } = {}): Matcher {
  const normal = ignoreCase ? fold : (text: string) => text.normalize("NFC");
  const alternatives = expandBraces(normal(pattern)).map((glob) =>
    names(glob).map((name) => name === "**" ? undefined : nameMatcher(name))
  );
  return (path) => {
    const parts = names(normal(path));
    return alternatives.some((steps) => matches(steps, parts, (step) => !step, (step, part) => step!(part)));
  };
}

/** One name of a pattern, with those after it. `**` has no matcher. */
interface GlobStep {
  matches?: Matcher;
  next?: GlobStep;
}

/** Matches patterns as `pathGlob` does, but a name at a time, so that a walk can skip folders that hold no match. */
export class GlobCursor {
  /** Whether a pattern matches the path so far. */
  readonly isMatch: boolean;
  readonly #steps = new Set<GlobStep>();

  private constructor(steps: (GlobStep | undefined)[]) {
    let isMatch = false;
    for (let step of steps) {
      for (; step && !step.matches; step = step.next) this.#steps.add(step);
      if (step) this.#steps.add(step);
      else isMatch = true;
    }
    this.isMatch = isMatch;
  }

  /** Each pattern also matches as a plain path, since a path may hold characters that mean something in a glob. */
  static of(patterns: string[]): GlobCursor {
    const chain = (matchers: (Matcher | undefined)[]) =>
      matchers.reduceRight<GlobStep | undefined>((next, matches) => ({ matches, next }), undefined);
    return new GlobCursor(
      patterns.map(fold).flatMap((pattern) => [
        chain(names(pattern).map((name) => (text) => text === name)),
        ...expandBraces(pattern).map((glob) =>
          chain(names(glob).map((name) => name === "**" ? undefined : nameMatcher(name)))
        ),
      ]),
    );
  }

  /** Whether a pattern could match a longer path. */
  get canMatch(): boolean {
    return this.#steps.size > 0;
  }

  into(name: string): GlobCursor {
    if (!this.canMatch && !this.isMatch) return this;
    const folded = fold(name);
    const steps: (GlobStep | undefined)[] = [];
    for (const step of this.#steps) {
      if (!step.matches) steps.push(step);
      else if (step.matches(folded)) steps.push(step.next);
    }
    return new GlobCursor(steps);
  }
}

/** Matches any text; here `*` spans slashes and line ends too. */
export function textGlob(pattern: string, { ignoreCase = false } = {}): Matcher {
  const normal = ignoreCase ? fold : (text: string) => text.normalize("NFC");
  const alternatives = expandBraces(normal(pattern)).map(nameMatcher);
  return (text) => {
    const subject = normal(text);
    return alternatives.some((matcher) => matcher(subject));
  };
}

function names(path: string): string[] {
  return path.split("/").filter((name) => name !== "" && name !== ".");
}

function nameMatcher(glob: string): Matcher {
  if (!/[\\*?[]/.test(glob)) return (text) => text === glob;
  const [, head, tail] = /^([^\\*?[]*)\*([^\\*?[]*)$/.exec(glob) ?? [];
  if (head !== undefined) {
    return (text) => text.length >= head.length + tail.length && text.startsWith(head) && text.endsWith(tail);
  }
  const tokens = tokenize(glob);
  return (text) =>
    matches(tokens, [...text], (t) => t.kind === "star", (t, char) => t.kind === "one" && t.accepts(char));
}

/** Wildcard matching that backtracks only to the latest star, and so never takes exponential time. */
function matches<P, T>(pattern: P[], text: T[], isStar: (p: P) => boolean, same: (p: P, t: T) => boolean): boolean {
  let p = 0;
  let t = 0;
  let star = -1;
  let resume = 0;
  while (t < text.length) {
    if (p < pattern.length && isStar(pattern[p])) [star, resume] = [p++, t];
    else if (p < pattern.length && same(pattern[p], text[t])) [p, t] = [p + 1, t + 1];
    else if (star < 0) return false;
    else [p, t] = [star + 1, ++resume];
  }
  return pattern.slice(p).every(isStar);
}

function tokenize(glob: string): Token[] {
  return Array.from(glob.matchAll(/\\(.)|\[([!^]?)([^\]]+)\]|./gsu), ([text, literal, negated, set]): Token => {
    if (text === "*") return { kind: "star" };
    if (text === "?") return { kind: "one", accepts: () => true };
    if (set === undefined) return { kind: "one", accepts: (char) => char === (literal ?? text) };
    const ranges = Array.from(set.matchAll(/(.)(?:-(.))?/gsu), ([, low, high]) => [low, high ?? low]);
    return { kind: "one", accepts: (char) => ranges.some(([low, high]) => char >= low && char <= high) === !negated };
  });
}

export function expandBraces(pattern: string): string[] {
  const done: string[] = [];
  for (const pending = [pattern]; pending.length > 0;) {
    const glob = pending.pop()!;
    const group = firstGroup(glob);
    if (!group) done.push(glob);
    else pending.push(...group.options.map((option) => glob.slice(0, group.start) + option + glob.slice(group.end)));
    if (done.length + pending.length > MOST_ALTERNATIVES) {
      throw new RangeError(`The pattern ${JSON.stringify(pattern)} has more than ${MOST_ALTERNATIVES} alternatives.`);
    }
  }
  return done;
}

/** The first `{a,b}` to close. Braces with no comma between them are ordinary characters. */
function firstGroup(glob: string): { start: number; end: number; options: string[] } | undefined {
  const open: number[][] = [];
  for (let i = 0; i < glob.length; i++) {
    if (glob[i] === "\\") i++;
    else if (glob[i] === "{") open.push([i]);
    else if (glob[i] === ",") open.at(-1)?.push(i);
    else if (glob[i] === "}") {
      const marks = open.pop() ?? [];
      if (marks.length < 2) continue;
      return { start: marks[0], end: i + 1, options: marks.map((at, n) => glob.slice(at + 1, marks[n + 1] ?? i)) };
    }
  }
}
