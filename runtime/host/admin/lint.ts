import { basename, dirname, join, resolve } from "node:path";
import { defaultNameOf } from "../../catalog/describe.ts";
import { type Finding, lintTool } from "../../catalog/lint.ts";
import { isToolFile, type Problem, type Tool } from "../../catalog/tool.ts";
import { realPathOf } from "../../core/files/disk.ts";
import { ConfigError } from "../../core/result.ts";
import { didYouMean } from "../../core/wording.ts";
import { installation, isShipped } from "../../sandbox/installation.ts";
import { homeFolders } from "../../state/home.ts";
import { Trust } from "../../workspace/trust.ts";
import { workspacesOf } from "../../workspace/workspace.ts";
import { type Host, type HostOptions, openHost } from "../host.ts";
import { untrustedIn } from "../notices.ts";

export type { Finding };

export interface LintReport {
  ok: boolean;
  /** How many tool files were looked at. */
  checked: number;
  findings: Finding[];
}

/** Lints the tools and files that are named, or else all that did not come with toolcrib or from another server. */
export async function lintTools(options: HostOptions, named: string[]): Promise<LintReport> {
  if (named.length === 0) refuseUntrusted(options);
  // Broken files are findings here, and need no notice as well.
  await using host = await openHost({ ...options, notify: undefined });
  const { tools, problems } = await host.sources();
  const known = [...tools.filter(({ manifest }) => !manifest.mounted), ...problems];
  const chosen = new Set(named.length > 0 ? [] : known.filter(({ file }) => !isShipped(file)));
  for (const name of named) {
    if (!isPath(name, known)) chosen.add(byName(known, name));
    else {for (const file of toolFilesAt(name, known)) {
        for (const one of await byFile(host, known, file)) chosen.add(one);
      }}
  }
  const loaded = (await host.sources()).tools;
  const findings = [...chosen].flatMap((one): Finding[] =>
    "manifest" in one ? lintAmong(one, loaded) : [{ file: one.file, rule: "load_error", message: one.message }]
  );
  return { ok: findings.length === 0, checked: new Set([...chosen].map(({ file }) => file)).size, findings };
}

/** The text of a shared file does not show whose a call is, so it is a fault only if none of its tools may make it. */
function lintAmong(tool: Tool, all: Tool[]): Finding[] {
  const source = Deno.readTextFileSync(tool.file);
  const ofOthers = all.filter((one) => one !== tool && one.file === tool.file).map((one) => lintTool(one, source));
  return lintTool(tool, source).filter(({ rule, line }) =>
    rule !== "exceeds_classification" ||
    ofOthers.every((findings) => findings.some((one) => one.rule === rule && one.line === line))
  );
}

/** Otherwise a fresh clone would pass, with nothing looked at. */
function refuseUntrusted(options: HostOptions): void {
  const trust = new Trust(homeFolders(options.home));
  const inUse = [...installation().toolFolders, ...options.tools ?? []];
  for (const { path } of workspacesOf(options)) {
    if (trust.has(path) || !untrustedIn(path, inUse).some((name) => name.endsWith("tools/"))) continue;
    throw new ConfigError(`${path} is not trusted. Run "toolcrib trust" there, or give its folder with --tools.`);
  }
}

function nameOf(one: Tool | Problem): string {
  return "manifest" in one ? one.manifest.name : defaultNameOf(one.file);
}

function isPath(given: string, known: (Tool | Problem)[]): boolean {
  return /[./\\]/.test(given) || (!known.map(nameOf).includes(given) && realPathOf(resolve(given)) !== undefined);
}

/** A shell's `tools/*` also names helpers, tests and their folders. They are left out, as when tools are loaded. */
function toolFilesAt(given: string, known: (Tool | Problem)[]): string[] {
  const path = resolve(given);
  if (!realPathOf(path)) throw new ConfigError(`There is no file or folder ${JSON.stringify(given)}.`);
  if (!Deno.statSync(path).isDirectory) return isToolFile(basename(path)) ? [path] : [];
  const parent = Deno.realPathSync(dirname(path));
  if (basename(path).startsWith("_") || known.some(({ file }) => dirname(file) === parent)) return [];
  return [...Deno.readDirSync(path)].filter(({ name, isDirectory }) => !isDirectory && isToolFile(name))
    .map(({ name }) => join(path, name)).sort();
}

function byName(known: (Tool | Problem)[], name: string): Tool | Problem {
  const names = known.map(nameOf);
  // The last, as problems follow tools: a file that lost its name to another is what the author needs to hear of.
  if (names.includes(name)) return known[names.lastIndexOf(name)];
  const hint = didYouMean(name, names) || " For one in a folder that is not trusted, give its file.";
  throw new ConfigError(`There is no tool named ${JSON.stringify(name)} to lint.${hint}`);
}

async function byFile(host: Host, known: (Tool | Problem)[], path: string): Promise<(Tool | Problem)[]> {
  const file = join(Deno.realPathSync(dirname(path)), basename(path));
  const listed = known.filter((one) => one.file === file);
  if (listed.length > 0) return listed;
  try {
    await host.register(file);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return [{ file, message: error.message.replace(`${file}: `, "") }];
  }
  const tools = (await host.sources()).tools.filter((tool) => tool.file === file);
  return tools.length > 0 ? tools : [{ file, message: "It has gone." }];
}
