// Chooses an imported server's grants from what its entry names. It grants little, since a refusal names what to add.
import { basename, dirname, join, resolve } from "node:path";
import { canonicalPath } from "../../core/files/canonical_path.ts";
import { infoAt, leadsToFolder, realPathOf } from "../../core/files/disk.ts";
import { DEFAULT_RULES, Protection } from "../../core/files/protection.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import type { ServerSandbox } from "../../core/manifest.ts";
import type { StdioServer } from "../../policy/policy.ts";
import { isPrivate } from "../../sandbox/network_grant.ts";
import { PROGRAM_FOLDERS } from "../../sandbox/programs.ts";
import { ownCodeOf } from "../../sandbox/servers/own_code.ts";
import { packageRunOf, programOf } from "../../sandbox/servers/runners.ts";
import { isInside } from "../../sandbox/toolchain/readable_paths.ts";
import { userHome } from "../../state/home.ts";

/** What well-known servers need and do not name, by their package or program. */
const KNOWN: [RegExp, Partial<Pick<ServerSandbox, "workspace" | "net">>][] = [
  [/server-(filesystem|memory|everything|sequential-thinking|time|sqlite)$/, { net: [] }],
  [/^mcp.server.git$/, { workspace: "read", net: [] }],
  [/^mcp.server.fetch$/, { net: ["*"] }],
  [/^(server-github|github-mcp-server)$/, { net: ["api.github.com"] }],
  [/^server-gitlab$/, { net: ["gitlab.com"] }],
  [/^server-slack$/, { net: ["slack.com"] }],
  [/^server-google-maps$/, { net: ["maps.googleapis.com"] }],
  [/^(server-brave-search|brave-search-mcp-server)$/, { net: ["api.search.brave.com"] }],
  [/^notion-mcp-server$/, { net: ["api.notion.com"] }],
  [/^context7-mcp$/, { net: ["context7.com", "*.context7.com"] }],
];

/** The variables and options that name a file which the server keeps its data in. */
const DATA_FILE = /^(MEMORY_FILE_PATH|--db-path)$/;
/** Variables whose paths and hosts are for the system or the installer, and not for the server's work. */
const NOT_ITS_WORK = /^(\w*PATH|HOME|TMPDIR|SHELL|npm_config_.*|uv_.*|\w+_proxy)$/i;
const WORK_PATH = /_PATH$/i;
const LOOKS_LIKE_PATH = /^(\/|\.\.?(\/|$)|\$\{(workspace(Folder|Root)|CLAUDE_PROJECT_DIR|userHome|(env:)?HOME)\})/;
const USUAL_SECRETS = new Protection(DEFAULT_RULES);

export interface Choice {
  sandbox: ServerSandbox;
  /** What the user may want to change, in sentences. */
  notes: string[];
}

/** Throws if the entry cannot be confined as it is written. */
export function chooseGrants(server: StdioServer, workspace: string): Choice {
  const run = packageRunOf(server.command, server.args);
  const program = run ? programOf(run) : basename(server.command);
  const args = run?.args ?? server.args;
  const module = args.includes("-m") ? args[args.indexOf("-m") + 1] : undefined;
  const known = KNOWN.find(([names]) => names.test(module ?? program))?.[1];
  const choice: Choice = { sandbox: { workspace: "none", net: [], read: [], write: [], ...known }, notes: [] };
  const values = [
    ...args.map((arg, i) => /^(-[\w-]+)=(.*)$/s.exec(arg)?.slice(1) ?? [args[i - 1] ?? "", arg]),
    ...Object.entries(server.env).filter(([name]) => !NOT_ITS_WORK.test(name) || isWorkPath(name)),
  ];

  const cwd = resolve(workspace, expanded(server.cwd ?? ".", workspace));
  const start = { command: run ? program : expanded(server.command, workspace), cwd };
  const code = ownCodeOf({ ...start, args: args.map((arg) => expanded(arg, workspace)) }, workspace);
  for (const [name, value] of values) {
    const isNamedFolder = program === "server-filesystem" && !/^-|\$\{/.test(value);
    if (!LOOKS_LIKE_PATH.test(value) && !isNamedFolder && !DATA_FILE.test(name)) continue;
    const path = canonicalPath(resolve(cwd, expanded(value, workspace)));
    if (DATA_FILE.test(name)) grantDataFile(choice, path, workspace);
    else if (!code.some((folder) => isInside(path, folder))) grantReading(choice, path, workspace);
  }
  grantHosts(choice, values.map(([, value]) => value));

  const { sandbox, notes } = choice;
  if (sandbox.workspace === "read" || sandbox.read.length > 0) {
    notes.push("It can read and not change files. To let it, set workspace: write, or move a path to write.");
  }
  if (!known && sandbox.net !== true && sandbox.net.length === 0) {
    notes.push("It has no network. If it needs a host, a call's error names the line to add.");
  }
  return choice;
}

function isWorkPath(name: string): boolean {
  return WORK_PATH.test(name) && !/^(NODE|LD_LIBRARY)_PATH$/.test(name);
}

function grantReading({ sandbox, notes }: Choice, path: string, workspace: string): void {
  if (isInside(workspace, path)) sandbox.workspace = "read";
  if (path === workspace) return;
  const why = whyNotGranted(path, workspace);
  if (why) notes.push(`It is not granted ${path}, which ${why}.`);
  else if (isInside(path, workspace) || !PROGRAM_FOLDERS.some((folder) => isInside(path, folder))) {
    sandbox.read = [...new Set([...sandbox.read, written(path, workspace)])];
  }
}

/** Most programs replace a file or add a journal beside it, so they need its folder. */
function grantDataFile({ sandbox, notes }: Choice, file: string, workspace: string): void {
  const folder = dirname(file);
  const isOwnFolder = leadsToFolder(folder) && !isInside(workspace, folder) && !whyNotGranted(folder, workspace);
  if (isOwnFolder) sandbox.write.push(written(folder, workspace));
  else notes.push(`It cannot write ${file}. Give that file a folder of its own, and name the folder in write.`);
}

function whyNotGranted(path: string, workspace: string): string | undefined {
  const home = homePath();
  if (isInside(home, path) || [".config", ".local", ".local/share"].some((name) => path === join(home, name))) {
    return "holds all kinds of files. Name the folders that it needs in read";
  }
  if (/^\/(proc|sys|dev|run|var\/run|etc)(\/|$)/.test(path)) return "is part of the system";
  if (!realPathOf(path)) return "does not exist";
  const names = (relativeTo(workspace, path) ?? path.slice(1)) + (infoAt(path)?.isDirectory ? "/credentials" : "");
  return USUAL_SECRETS.restrictionOn(names) === "hidden" ? "may hold a secret" : undefined;
}

function grantHosts({ sandbox, notes }: Choice, values: string[]): void {
  const urls = values.flatMap((value) => value.match(/\b[a-z][\w+]*:\/\/[^\s"']+/gi) ?? [])
    .flatMap((text) => URL.parse(text.replace(/(?<=:\/\/)[^/]*@/, "")) ?? []).filter(({ hostname }) => hostname);
  const other = urls.find(({ protocol }) => !/^(http|ws)s?:$/.test(protocol));
  if (other) {
    sandbox.net = true;
    return void notes.push(`It gets the whole network, since ${other.protocol}// does not go through a proxy.`);
  }
  const hosts = urls.map(({ host }) => host).filter((host) => /^[\w.:[\]-]+$/.test(host));
  sandbox.net = [...new Set([...sandbox.net as string[], ...hosts])];
  for (const host of new Set(hosts.filter(isPrivate))) {
    notes.push(`${host} is private, so the policy's network.allowPrivate must list it too.`);
  }
}

/** As a policy would name it, so that it still holds when the folder moves. */
function written(path: string, workspace: string): string {
  const inHome = relativeTo(homePath(), path);
  return relativeTo(workspace, path) ?? (inHome === undefined ? path : `~/${inHome}`);
}

function expanded(text: string, workspace: string): string {
  return text.replace(/\$\{(workspace(Folder|Root)|CLAUDE_PROJECT_DIR)\}/g, () => workspace)
    .replace(/\$\{(userHome|(env:)?HOME)\}/g, homePath);
}

function homePath(): string {
  return canonicalPath(userHome() ?? "/");
}
