// Words a refusal by Deno's flags: what was refused, which package needed it, and the line that would grant it.
import { Protection } from "../core/files/protection.ts";
import { relativeTo } from "../core/files/relative_path.ts";
import { isStartupPath } from "../core/files/startup_files.ts";
import type { GuestConfig } from "../core/frames.ts";
import { foldPath } from "../core/files/spelling.ts";
import { messageOf } from "../core/result.ts";

const REFUSAL = /Requires (\w+) access(?: to ("[^\n]*?"|<\w+>))?, (?:run again|specify)/;
const NOT_STARTED = /^(?:Failed to spawn '|spawn(?:Sync)? )([^' ]+)/;
/** A stack frame in Deno's cache, where a package is at npm/REGISTRY/NAME/VERSION, or in a project's node_modules. */
const PACKAGE_FRAME =
  /\/npm\/[^\s:]+?\/((?:@[^/\s]+\/)?[^/\s]+)\/\d+\.\d+\.\d+[^/\s]*\/|\/node_modules\/(?!\.|toolcrib\/)((?:@[^/\s]+\/)?[^/\s]+)(?=\/)/g;
const MAX_CAUSES = 10;

/** `undefined` if the error is not a refusal, and was not caused by one. */
export function describeRefusal(error: unknown, guestConfig: GuestConfig | undefined): string | undefined {
  const errors = withCauses(error);
  const refused = (kind: string, target: string) => {
    const what = `${kind} access${target && ` to ${target}`}${neededBy(errors.toReversed())}`;
    return `The sandbox refused ${what}. ${adviceFor(kind, target.slice(1, -1), guestConfig, errors)}`;
  };
  const [, kind, target = ""] = REFUSAL.exec(errors.map(messageOf).join("\n")) ?? [];
  if (kind) return refused(kind, target);
  const program = programsNotStarted(error).find((name) => !guestConfig?.programs.includes(name));
  if (program) return refused("run", `"${program}"`);
  // Programs and native code meet the wall, and not Deno's flags.
  if (guestConfig?.classification !== "READ" || !/read-only file system/i.test(messageOf(error))) return undefined;
  return `The sandbox refused a write. ${adviceForReader(guestConfig.tool)} It said: ${
    messageOf(error).split("\n")[0]
  }`;
}

/** The programs that the error may be for want of. */
function programsNotStarted(error: unknown): string[] {
  // Deno looks a program up before it checks the permission, and a tool that may start none has no PATH.
  const [, missing] = NOT_STARTED.exec(messageOf(error)) ?? [];
  if (missing) return [missing];
  // `execSync` and `execFileSync` lose the refusal, and throw an error with no fields. The first starts a shell.
  const isBare = error instanceof Error && Object.keys(error).length === 0 && error.stack?.includes("child_process");
  const [, program] = isBare && /^Command failed: (\S+)/.exec(error.message) || [];
  return program ? [program, "sh"] : [];
}

function adviceForReader(tool: string): string {
  return `${tool} is READ; writing needs WRITE or DESTRUCTIVE. Set classification: "WRITE".`;
}

/** Packages wrap the errors that they catch, some of them several times. */
function withCauses(error: unknown): unknown[] {
  const errors = [error];
  for (const one of errors) {
    if (!(one instanceof Error) || errors.length >= MAX_CAUSES) continue;
    const inner = one instanceof AggregateError ? one.errors[0] : one.cause;
    if (inner !== undefined) errors.push(inner);
  }
  return errors;
}

/** A clause that names the outermost package in these errors' stacks, or nothing if they hold none. */
export function neededBy(innermostFirst: unknown[]): string {
  const stacks = innermostFirst.map((error) => error instanceof Error ? error.stack ?? "" : "");
  const name = packageIn(stacks);
  return name ? `, which the package ${name} needs` : "";
}

export function packageIn(stacks: string[]): string | undefined {
  const frames = stacks.join("\n").split("\n").filter((line) => /^\s+at /.test(line));
  return [...frames.join("\n").matchAll(PACKAGE_FRAME)].at(-1)?.slice(1).find(Boolean);
}

function adviceFor(kind: string, target: string, guestConfig: GuestConfig | undefined, errors: unknown[]): string {
  if (kind === "ffi") return adviceForAddon(guestConfig);
  if (kind === "sys") return "No classification allows that. If a package needs it, choose another.";
  if (!guestConfig) {
    return "A tool is described with no access but to its own imports, so do this in `execute`; a helper must be in " +
      "the tool's folder, and imported by a literal path.";
  }
  if (!guestConfig.workspace) return "Scripts and plugins have no permissions. Call a tool: await tools.NAME(args).";
  if (kind === "net") return adviceForHost(target, guestConfig);
  if (kind === "run") return adviceForProgram(target, guestConfig);
  if (kind !== "read" && kind !== "write") return "No classification allows that.";
  const advice = adviceForPath(kind, target, guestConfig);
  const opensDatabase = errors.some((error) =>
    error instanceof Error && Reflect.get(error, "code") === "ERR_SQLITE_ERROR"
  );
  return opensDatabase && kind === "write" ? `${advice} To only read a database, pass { readOnly: true }.` : advice;
}

function adviceForHost(host: string, { tool, classification, access }: GuestConfig): string {
  if (classification === "EXTERNAL") {
    return `The host must be in the tool's permissions.net, as in net: ["${host}"]; a private address also needs the ` +
      "policy's network.allowPrivate.";
  }
  const workspace = access === "read" ? "read" : "write";
  return `${tool} is ${classification}; the network needs EXTERNAL. Set classification: "EXTERNAL", ` +
    `permissions: { net: ["${host}"] }, and add workspace: "${workspace}" there if it uses files.`;
}

function adviceForProgram(program: string, guestConfig: GuestConfig): string {
  const programs = [...guestConfig.programs, program].map((name) => JSON.stringify(name));
  return mustDeclare(`run: [${programs.join(", ")}]`, guestConfig);
}

export function adviceForAddon(guestConfig: GuestConfig | undefined): string {
  if (guestConfig?.workspace === "") return "Scripts and plugins cannot load native code. Put it in a tool.";
  if (guestConfig) return mustDeclare("native: true", guestConfig);
  return "No native code runs while a tool is described. Import the package in `execute`, with `await import(...)`, " +
    "and declare permissions: { native: true }.";
}

function mustDeclare(permission: string, { tool, preview }: GuestConfig): string {
  return `${tool} must ${preview ? "do without `preview: true`, and " : ""}declare it: permissions: { ${permission} }.`;
}

function adviceForPath(kind: "read" | "write", target: string, guestConfig: GuestConfig): string {
  const { tool, classification, workspace, access, preview } = guestConfig;
  const toolIs = `${tool} is ${classification}`;
  const { read = [], write = [] } = guestConfig.folders ?? {};
  // A tool that cannot write by itself gets every folder for reading, so it is told first what it lacks.
  const roots = [workspace, ...write, ...kind === "read" || access === "read" || preview ? read : []];
  const path = roots.map((root) => relativeTo(root, target)).find((one) => one !== undefined);
  if (path === undefined) {
    const also = access === "none" ? ` The tool then needs permissions: { workspace: "${kind}" } too.` : "";
    return `It is outside the workspace. Only the policy can open a folder there: folders: { ${tool}: { ${kind}: ` +
      `[FOLDER] } }.${also} Temporary files go in os.tmpdir().`;
  }
  const shield = new Protection(guestConfig.protection).restrictionOn(path);
  if (shield === "hidden" || (shield && kind === "write")) return "It is protected, under every classification.";
  const lacksAccess = kind === "write" ? access !== "write" : access === "none";
  if (classification === "EXTERNAL" && lacksAccess) return `${toolIs}; it needs permissions: { workspace: "${kind}" }.`;
  if (kind === "write" && preview) return "A tool with `preview: true` writes through ctx.files alone.";
  if (kind === "write" && classification === "READ") return adviceForReader(tool);
  if (kind === "write" && isStartupPath(foldPath(path))) {
    return "It can make another program run code, so a person must approve the change. Write it through ctx.files.";
  }
  return "It is a link that has no target, leaves the workspace or reaches a protected path; or it lies in a folder " +
    "that could not be searched for secrets; or the policy forbids changing it.";
}
