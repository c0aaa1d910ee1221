// The Tools view: what a workspace offers, and a try of one tool through the gate.
import * as z from "npm:zod@4.6.7";
import type { Caller } from "../../calls/caller.ts";
import type { Host } from "../../host/host.ts";
import type { ToolEntry } from "../../workspace/tool_list.ts";
import type { PreviewFile, ToolDetail, ToolList, ToolRow } from "./api.ts";
import { previewFiles } from "./files.ts";
import { forbidden, type Handlers, RouteError, taking } from "./route.ts";
import { type Member, OWNER, type Viewer } from "./viewer.ts";
import type { Workspaces } from "./workspaces.ts";

const TOOL = { workspace: z.string(), name: z.string() };

export function toolHandlers(workspaces: Workspaces): Handlers<"tools"> {
  return {
    "GET /api/tools": taking(
      { workspace: z.string() },
      ({ workspace }, { viewer }) =>
        workspaces.withHost(workspace, (host) => viewer === OWNER ? listOf(host) : listFor(viewer, host)),
    ),
    "GET /api/tools/tool": taking(
      TOOL,
      ({ workspace, name }, { viewer }) => workspaces.withHost(workspace, (host) => detailOf(viewer, host, name)),
    ),
    "POST /api/tools/call": taking({
      ...TOOL,
      args: z.record(z.string(), z.unknown()),
      dryRun: z.boolean().optional(),
      tag: z.string().max(100).optional(),
    }, async ({ workspace, name, args, ...options }, { signal, viewer }) => {
      // A dry run shows files, and what a command prints, before anybody has approved.
      if (options.dryRun && viewer !== OWNER) throw forbidden("A team's console has no dry runs, as /mcp has none.");
      const began = performance.now();
      let files: PreviewFile[] | undefined;
      const onDiff: Caller["onDiff"] = (diff) => files = previewFiles(diff);
      const result = await workspaces.call(workspace, name, args, { ...options, signal, viewer, onDiff });
      return { result, durationMs: Math.round(performance.now() - began), files };
    }),
  };
}

async function listOf(host: Host): Promise<ToolList> {
  const { tools, problems, ...rest } = await host.overview();
  return { ...rest, tools: tools.map(rowOf), problems: problems.map(({ file, message }) => ({ file, message })) };
}

/** A member of a team is shown the tools that `/mcp` lists for them, and nothing of the server's own files. */
async function listFor(member: Member, host: Host): Promise<ToolList> {
  const tools = (await toolsOf(member, host)).map(rowOf);
  return { policy: member.featureName, trusted: true, tools, problems: [], notices: [] };
}

async function toolsOf(viewer: Viewer, host: Host): Promise<ToolEntry[]> {
  if (viewer === OWNER) return (await host.overview()).tools;
  return (await host.overview(viewer.feature)).tools.filter(({ enabled, permission }) =>
    enabled && permission !== "DENY"
  );
}

async function detailOf(viewer: Viewer, host: Host, name: string): Promise<ToolDetail> {
  const tool = (await toolsOf(viewer, host)).find((one) => one.name === name);
  if (!tool) throw new RouteError("NOT_FOUND", `There is no tool ${JSON.stringify(name)} here.`);
  const member = viewer === OWNER ? undefined : viewer;
  const { classes, grants, sensitive, limits, ...report } = await host.describe(
    name,
    member?.feature,
    member?.principal,
  );
  const file = member ? "This server" : report.file;
  const { inputSchema, outputSchema } = tool;
  const source = tool.server || member ? undefined : await Deno.readTextFile(file).catch(() => undefined);
  return { ...rowOf(tool), classes: [...classes], grants, file, source, inputSchema, outputSchema, sensitive, limits };
}

function rowOf(tool: ToolEntry): ToolRow {
  const { name, displayName, description, classification, category, permission, reason, enabled, builtIn } = tool;
  const server = tool.server === undefined ? undefined : { name: tool.server, confined: tool.confined === true };
  return { name, displayName, description, classification, category, permission, reason, enabled, builtIn, server };
}
