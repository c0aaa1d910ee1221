// Reads git's config files, as git-config(1) describes them, and knows which settings cannot make git run a program.

/** One `key = value`. `start` and `end` are its place in the text. */
export interface Setting {
  /** As in `remote.origin.url`. Only the middle part keeps its letter case. */
  name: string;
  /** `undefined` for a key that stands alone, which means true. */
  value: string | undefined;
  /** The section's header, as it was written. */
  header: string;
  start: number;
  end: number;
}

const BLANK = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([a-z\d.-]+)(?:[ \t]+"((?:[^"\\\r\n]|\\[^\r\n])*)")?\]/iy;
const ESCAPE = String.raw`\\(?:\r?\n|[ntb"\\])`;
const VALUE = String.raw`(?:"(?:[^"\\\n]|${ESCAPE})*"|${ESCAPE}|[^"\\\n#;])*`;
const SETTING = new RegExp(String.raw`([a-zA-Z][a-zA-Z\d-]*)[ \t]*(?:=(${VALUE})(?=[#;\n]|$)|(?=\r?\n|$))`, "y");
const ESCAPED: Record<string, string> = { n: "\n", t: "\t", b: "\b", '"': '"', "\\": "\\" };

/** By section, the keys that are harmless whatever their value. `*` stands for a name, such as a branch's. */
const HARMLESS_KEYS: Record<string, string> = {
  "core": "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks " +
    "autocrlf eol safecrlf quotepath whitespace abbrev longpaths sparsecheckout sparsecheckoutcone",
  "extensions": "objectformat refstorage worktreeconfig relativeworktrees",
  "user": "name email",
  "init": "defaultbranch",
  "index": "sparse",
  "branch": "autosetupmerge autosetuprebase",
  "branch.*": "merge rebase description",
  "remote.*": "fetch tagopt mirror prune promisor partialclonefilter",
  "submodule": "active",
  "submodule.*": "active branch",
  "fetch": "prune",
  "pull": "rebase ff",
  "push": "default autosetupremote followtags",
  "merge": "ff conflictstyle",
  "rebase": "autostash autosquash updaterefs",
  "rerere": "enabled",
  "color": "ui",
  "advice": "detachedhead",
  "gc": "auto",
};

/** The keys that take an address, or the name of a remote. */
const ADDRESS_KEYS: Record<string, string> = {
  "remote": "pushdefault",
  "remote.*": "url pushurl",
  "branch.*": "remote pushremote",
  "submodule.*": "url",
};

/** For `name::address` and for a scheme that it does not know, git runs a helper program. */
const HELPER_ADDRESS = /^\s*-|^[^/[]*::|^(?!(https?|ssh|git|file):)[^/]*:\/\//;

/** Gives nothing for text that git might read in another way. */
export function parseConfig(text: string): Setting[] | undefined {
  if (text.includes("\0")) return undefined;
  const settings: Setting[] = [];
  let section: { name: string; header: string } | undefined;
  let at = text.startsWith("\ufeff") ? 1 : 0;
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  while (at < text.length) {
    if (take(BLANK)) continue;
    const header = take(HEADER);
    if (header) {
      const subsection = header[2] === undefined ? "" : `.${header[2].replace(/\\([^])/g, "$1")}`;
      section = { name: header[1].toLowerCase() + subsection, header: header[0] };
      continue;
    }
    const setting = take(SETTING);
    if (!setting || !section) return undefined;
    const name = `${section.name}.${setting[1].toLowerCase()}`;
    settings.push({ name, value: valueOf(setting[2]), header: section.header, start: setting.index, end: at });
  }
  return settings;
}

function valueOf(written: string | undefined): string | undefined {
  if (written === undefined) return undefined;
  let value = "";
  let spaces = "";
  let isQuoted = false;
  for (const [piece] of written.matchAll(/\\\r?\n|\\?[^]/g)) {
    if (!isQuoted && /^[ \t\r]$/.test(piece)) {
      if (value !== "") spaces += " ";
      continue;
    }
    value += spaces;
    spaces = "";
    if (piece === '"') isQuoted = !isQuoted;
    else value += piece[0] === "\\" ? ESCAPED[piece[1]] ?? "" : piece;
  }
  return value;
}

/** Whether a setting is known to be unable to make git run a program, or write outside its repository. */
export function isHarmless({ name, value }: Setting): boolean {
  const [section, ...rest] = name.split(".");
  const place = rest.length > 1 ? `${section}.*` : section;
  const isIn = (table: Record<string, string>) =>
    Object.hasOwn(table, place) && table[place].split(" ").includes(rest.at(-1)!);
  return isIn(HARMLESS_KEYS) || (isIn(ADDRESS_KEYS) && !HELPER_ADDRESS.test(value ?? ""));
}

/**
 * Takes over from `after` only the changes of settings that `mayChange` allows. Gives the text that results, and the
 * names of the settings that were left as in `before`. Gives nothing if either text cannot be read.
 */
export function mergeConfig(
  before: string,
  after: string,
  mayChange: (setting: Setting) => boolean,
): { text: string; dropped: string[] } | undefined {
  const [old, now] = [parseConfig(before), parseConfig(after)];
  if (!old || !now) return undefined;
  const [oldFixed, nowFixed] = [old, now].map((settings) => settings.filter((setting) => !mayChange(setting)));
  // The order counts, since the last of several values wins.
  const moved = nowFixed.filter((setting, i) => !oldFixed[i] || identityOf(setting) !== identityOf(oldFixed[i]));
  if (moved.length === 0 && oldFixed.length === nowFixed.length) return { text: after, dropped: [] };
  const differing = [...without(nowFixed, oldFixed), ...without(oldFixed, nowFixed)];
  const dropped = [...new Set((differing.length > 0 ? differing : moved).map(({ name }) => name))];

  let text = "";
  let at = 0;
  for (const { start, end } of without(old, now).filter(mayChange)) {
    text += before.slice(at, start).replace(/\n[ \t]*$/, (blank) => /[^\n]/.test(before[end] ?? "") ? blank : "");
    at = end;
  }
  text += before.slice(at);
  let lastHeader: string | undefined;
  for (const { header, start, end } of without(now, old).filter(mayChange)) {
    if (text !== "" && !text.endsWith("\n")) text += "\n";
    if (header !== lastHeader) text += `${lastHeader = header}\n`;
    text += `\t${after.slice(start, end)}\n`;
  }
  return { text, dropped };
}

function without(settings: Setting[], others: Setting[]): Setting[] {
  const known = new Set(others.map(identityOf));
  return settings.filter((setting) => !known.has(identityOf(setting)));
}

function identityOf({ name, value }: Setting): string {
  return JSON.stringify([name, value]);
}

/** Text as a value or a subsection's name in a config file. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}
