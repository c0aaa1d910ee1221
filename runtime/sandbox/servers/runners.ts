// `npx` and `uvx` fetch a package and run it, in one step. A confined server does those in two sandboxes, so this splits
// such a command line into what to fetch and what to run.
import { basename } from "node:path";
import { ToolError } from "../../core/result.ts";

export interface PackageRun {
  manager: "npm" | "uv";
  /** What to install. The program belongs to the first, unless `program` names it. */
  specs: string[];
  /** The options that the installer takes too, each as `--name=value` or `--name`. */
  options: string[];
  program?: string;
  args: string[];
}

interface Syntax {
  /** The long name of each short option. */
  short: Record<string, string>;
  /** Options that take a value. */
  valued: RegExp;
  /** Switches that change what is installed. */
  passed: RegExp;
  /** Switches about prompts, output and caches, which mean nothing once the packages are pinned. */
  ignored: RegExp;
}

const NPX: Syntax = {
  short: { "-p": "--package", "-y": "--yes", "-q": "--quiet", "-s": "--silent" },
  valued: /^--(package|registry|@[\w.-]+:registry|before|loglevel)$/,
  passed: /^--(legacy-peer-deps|ignore-scripts)$/,
  ignored: /^--(yes|quiet|silent|prefer-(on|off)line|no-(audit|fund|progress|update-notifier))$/,
};

const UVX: Syntax = {
  short: { "-w": "--with", "-p": "--python", "-i": "--index-url", "-f": "--find-links", "-q": "--quiet" },
  valued: /^--(from|with|python|(default-)?index|(extra-)?index-(url|strategy)|find-links|prerelease|exclude-newer)$/,
  passed: /^--(no-index|no-build|native-tls|system-certs|(no-)?managed-python|no-python-downloads)$/,
  ignored: /^--(quiet|isolated|refresh|upgrade|reinstall|no-(cache|progress|config))$/,
};

const LOCAL_SPEC = /^(\.|\/|~|file:)/;

/** `undefined` if the command is no package runner. Throws for one that cannot be split. */
export function packageRunOf(command: string, args: string[]): PackageRun | undefined {
  const name = basename(command);
  if (name === "npx") return npxRun(args);
  if (name === "npm" && (args[0] === "exec" || args[0] === "x")) return npxRun(args.slice(1), true);
  if (name === "uvx") return uvxRun(args);
  if (name === "uv" && args[0] === "tool" && args[1] === "run") return uvxRun(args.slice(2));
}

/** The name of the program that a run starts, as far as its command line tells. */
export function programOf({ program, specs: [spec] }: PackageRun): string {
  return program ?? basename(spec.replace(/(?<=.)@.*/, ""));
}

/** `npm exec` takes a `--` after the package for its own, and `npx` passes it on. */
function npxRun(words: string[], dropsSeparator = false): PackageRun {
  const { options, operand, rest } = split("npx", words, NPX);
  const packages = valuesOf(options, "--package");
  return checked({
    manager: "npm",
    specs: packages.length > 0 ? packages : [operand],
    options: options.filter((option) => !/^--(package|loglevel)=/.test(option)),
    ...packages.length > 0 && { program: operand },
    args: dropsSeparator && rest[0] === "--" ? rest.slice(1) : rest,
  });
}

function uvxRun(words: string[]): PackageRun {
  const { options, operand, rest } = split("uvx", words, UVX);
  const from = valuesOf(options, "--from").at(-1);
  const isUrl = /^[\w+]+:\/\//.test(operand);
  return checked({
    manager: "uv",
    specs: [from ?? operand],
    options: options.filter((option) => !option.startsWith("--from=")),
    ...!isUrl && { program: /^[\w.-]*/.exec(operand)![0] },
    args: rest,
  });
}

function checked(run: PackageRun): PackageRun {
  const local = run.specs.find((spec) => LOCAL_SPEC.test(spec));
  if (local === undefined) return run;
  throw new ToolError(`${local} is a path, and no package to fetch. Start it with node or python, or by its own path.`);
}

function split(
  runner: string,
  words: string[],
  syntax: Syntax,
): { options: string[]; operand: string; rest: string[] } {
  const options: string[] = [];
  let next = 0;
  while (words[next]?.startsWith("-")) {
    const word = words[next++];
    if (word === "--") break;
    const [, written, inline] = /^([^=]*)(?:=(.*))?$/s.exec(word)!;
    const name = syntax.short[written] ?? written;
    if (syntax.valued.test(name)) options.push(`${name}=${inline ?? words[next++] ?? ""}`);
    else if (syntax.passed.test(name)) options.push(word);
    else if (!syntax.ignored.test(name)) {
      throw new ToolError(
        `${runner}'s option ${written} does not work for a confined server. Remove it, or install the package yourself and give its program's path.`,
      );
    }
  }
  const operand = words.at(next);
  if (!operand || operand.startsWith("-")) throw new ToolError(`${runner} is given no package to run.`);
  return { options, operand, rest: words.slice(next + 1) };
}

function valuesOf(options: string[], name: string): string[] {
  return options.filter((option) => option.startsWith(`${name}=`)).map((option) => option.slice(name.length + 1));
}
