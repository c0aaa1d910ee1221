// Says what trusting a folder would let run. It reads only data files, and starts nothing.
import { join } from "node:path";
import type { Plugin } from "../../catalog/plugins/plugin.ts";
import { Plugins } from "../../catalog/plugins/plugins.ts";
import { isToolFile, LOCK_NAME } from "../../catalog/tool.ts";
import { infoAt, isMissing } from "../../core/files/disk.ts";
import { printableLine } from "../../core/printable.ts";
import { messageOf } from "../../core/result.ts";
import type { Auth } from "../../policy/auth.ts";
import { loadPolicy } from "../../policy/load.ts";
import { type Decision, type Policy, type Rule, sandboxOf, type Server } from "../../policy/policy.ts";
import { sandboxInWords } from "../../sandbox/grants.ts";
import { shellHosts } from "../../sandbox/network_grant.ts";
import { isBound, type Secret, variableOf } from "../../policy/secret_format.ts";
import { POLICY_NAME } from "../../workspace/live_policy.ts";
import { toolFolderNameIn } from "../../workspace/trust.ts";

/** Lines that are safe to print. There are none for a folder that brings nothing. */
export async function trustSummary(folder: string): Promise<string[]> {
  const plugins = new Plugins(() => [join(folder, ".toolcrib", "plugins")]);
  await plugins.refresh();
  return [
    ...await policyLines(join(folder, POLICY_NAME)),
    ...plugins.all.flatMap(pluginLines),
    ...listed("Tool files", toolFilesIn(join(folder, toolFolderNameIn(folder)))),
    ...await sourceLines(join(folder, LOCK_NAME)),
  ].map(printableLine);
}

function urlInWords({ url, variable }: NonNullable<Policy["store"]>): string {
  return url === undefined ? `the URL in ${variable}` : quoted(url);
}

async function policyLines(file: string): Promise<string[]> {
  let policy: Policy;
  try {
    if (infoAt(file)?.isDirectory !== false) return [];
    policy = await loadPolicy({ workspaceFile: file });
  } catch (error) {
    return [`${POLICY_NAME} is not valid, so what it would run is not known: ${messageOf(error)}`];
  }
  const { shell } = policy.sandbox;
  const secrets = Object.entries(policy.secrets).map(([tool, secrets]) =>
    `${secrets.map(secretInWords).join(" and ")} to ${tool}`
  );
  return [
    ...policy.servers.map(serverLine),
    ...listed("Approved without asking", [
      ...approved(policy.classes).map((name) => `${name} tools`),
      ...approved(policy.tools),
    ]),
    ...policy.rules.filter(({ permission }) => permission === "APPROVE").map(ruleLine),
    ...[...policy.features.values()].filter(({ isCeiling }) => !isCeiling).flatMap(({ name, classes, overrides }) =>
      listed(`Approved under the feature ${name}`, [
        ...approved(classes).map((name) => `${name} tools`),
        ...approved(overrides),
      ])
    ),
    ...listed("Variables given to tools", secrets),
    ...policy.store ? [`Approvals are kept on, and taken from, the server at ${urlInWords(policy.store)}`] : [],
    ...policy.webhook ? [`Waiting calls are announced to ${urlInWords(policy.webhook)}`] : [],
    ...listed("Over HTTP, people sign in with", policy.auth ? [providerInWords(policy.auth)] : []),
    ...Object.entries(policy.folders).flatMap(([tool, { read, write }]) =>
      listed(`Outside the workspace, ${tool} may`, [
        ...read.map((path) => `read ${quoted(path)}`),
        ...write.map((path) => `write ${quoted(path)}`),
      ])
    ),
    ...listed("No longer protected", policy.unprotect),
    ...listed("Private addresses that tools may reach", policy.network.allowPrivate),
    ...listed("Commands may", [
      ...shell.preview ? ["run before you are asked, to be judged by what they did"] : [],
      ...shell.network === true ? ["use the network"] : [],
      ...shellHosts(shell.network).listed.map((host) => `connect to ${host}`),
      ...shell.ports.map((port) => `serve port ${port}`),
      ...shell.read.map((path) => `read ${path}`),
      ...shell.write.map((path) => `write ${path}`),
    ]),
    ...listed("Commands get", Object.entries(shell.env).map(([name, value]) => `${name}=${quoted(value)}`)),
  ];
}

function providerInWords({ issuer, console }: Auth): string {
  return quoted(issuer) + (console?.secretVariable ? `, which is sent ${console.secretVariable}` : "");
}

/** An added tool is refused if it asks for anything else than the lock file records, so that can be shown. */
async function sourceLines(file: string): Promise<string[]> {
  if (infoAt(file)?.isDirectory !== false) return [];
  const [{ readLock }, { originInWords }, { classOf, reachOf }, policy] = await Promise.all([
    import("../../catalog/sharing/lock_file.ts"),
    import("../../catalog/sharing/origin.ts"),
    import("../sharing/review.ts"),
    loadPolicy(),
  ]);
  try {
    return Object.entries(readLock(file).sources).flatMap(([name, { from, tools }]) => [
      `Source ${name}: ${originInWords(from)}`,
      ...Object.entries(tools).map(([name, tool]) =>
        `  ${name} (${classOf(tool)}) can ${reachOf(name, tool, policy).join("; ")}`
      ),
    ]);
  } catch (error) {
    return [`What ${LOCK_NAME} would run is not known: ${messageOf(error)}`];
  }
}

function secretInWords(secret: Secret): string {
  return isBound(secret) ? `${secret.env} (sent to ${secret.hosts.join(", ")})` : variableOf(secret);
}

function approved(decisions: Partial<Record<string, Decision>>): string[] {
  return Object.keys(decisions).filter((name) => decisions[name]?.permission === "APPROVE");
}

function ruleLine({ name, tools, classes, categories, when, changes }: Rule): string {
  const subject = [tools, classes, categories].flatMap((names) => names?.join(" or ") ?? []).join(", ") || "any tool";
  const conditions = [
    ...when.map(({ argument, patterns }) => `${argument} is ${patterns.map(quoted).join(" or ")}`),
    ...changes ? [`it changes ${changes.map(quoted).join(" or ")}`] : [],
  ];
  return `Approved by ${name}: ${subject}${conditions.length > 0 ? ` when ${conditions.join(" and ")}` : ""}`;
}

/** The values of variables and headers may be secrets, so only the variables that they draw on are named. */
function serverLine(server: Server): string {
  if (server.plugin) return `Server ${server.name}: started as the plugin ${server.plugin} says`;
  const settings = server.transport === "stdio" ? server.env : server.headers;
  const oauth = server.transport === "stdio" ? undefined : server.oauth;
  const drawnOn = [...Object.values(settings), JSON.stringify(oauth ?? "")].flatMap((value) =>
    value.match(/\$\{[^}]*\}/g) ?? []
  );
  const details = [
    ...server.transport === "stdio" && server.cwd ? [`in ${quoted(server.cwd)}`] : [],
    ...Object.keys(settings).length > 0 ? [`sets ${Object.keys(settings).join(", ")}`] : [],
    ...drawnOn.length > 0 ? [`gets your ${drawnOn.join(", ")}`] : [],
    ...oauth?.shareWithTokens ? ["shares your login with HTTP tokens"] : [],
  ];
  const sandbox = sandboxOf(server);
  if (sandbox) details.push(`can ${sandboxInWords(sandbox, "the workspace").join("; ")}`);
  const action = server.transport === "stdio"
    ? `runs ${sandbox ? "confined" : "outside the sandbox"}: ${[server.command, ...server.args].map(quoted).join(" ")}`
    : `connects to: ${server.url}`;
  return `Server ${server.name} ${action}${details.length > 0 ? ` (${details.join("; ")})` : ""}`;
}

function pluginLines({ name, problem, hooks, commands, toolFolders, servers }: Plugin): string[] {
  const details = [
    ...listed("Hooks", hooks),
    ...listed("Commands", commands),
    ...listed("Tool files", toolFolders.flatMap(toolFilesIn)),
    ...servers.map((server) => `If the policy names it: ${serverLine(server)}`),
  ];
  return [`Plugin ${name}${problem ? ` (not valid: ${problem})` : ""}`, ...details.map((line) => `  ${line}`)];
}

function toolFilesIn(folder: string): string[] {
  try {
    const files = [...Deno.readDirSync(folder)].filter(({ name, isDirectory }) => !isDirectory && isToolFile(name));
    return files.map(({ name }) => name).sort();
  } catch (error) {
    return isMissing(error) ? [] : [`not known (${messageOf(error)})`];
  }
}

function listed(label: string, items: readonly string[]): string[] {
  return items.length > 0 ? [`${label}: ${items.join(", ")}`] : [];
}

function quoted(word: string): string {
  return /^[\w@%+=:,./*-]+$/.test(word) ? word : JSON.stringify(word);
}
