// The Tools view: what a workspace offers, and a try of one tool through the gate.
import * as z from "npm:zod@4.6.7";
import type { Caller } from "../../calls/caller.ts";
import type { Host } from "../../host/host.ts";
import type { ToolEntry } from "../../workspace/tool_list.ts";
import type { PreviewFile, ToolDetail, ToolList, ToolRow } from "./api.ts";
import { previewFiles } from "./files.ts";
import { type Handlers, RouteError, taking } from "./route.ts";
import type { Workspaces } from "./workspaces.ts";

const TOOL = { workspace: z.string(), name: z.string() };

export function toolHandlers(workspaces: Workspaces): Handlers<"tools"> {
  return {
    "GET /api/tools": taking({ workspace: z.string() }, ({ workspace }) => workspaces.withHost(workspace, listOf)),
    "GET /api/tools/tool": taking(
      TOOL,
      ({ workspace, name }) => workspaces.withHost(workspace, (host) => detailOf(host, name)),
    ),
    "POST /api/tools/call": taking({
      ...TOOL,
      args: z.record(z.string(), z.unknown()),
      dryRun: z.boolean().optional(),
      tag: z.string().max(100).optional(),
    }, async ({ workspace, name, args, ...options }, { signal }) => {
      const began = performance.now();
      let files: PreviewFile[] | undefined;
      const onDiff: Caller["onDiff"] = (diff) => files = previewFiles(diff);
      const result = await workspaces.call(workspace, name, args, { ...options, signal, onDiff });
      return { result, durationMs: Math.round(performance.now() - began), files };
    }),
  };
}

async function listOf(host: Host): Promise<ToolList> {
  const { tools, problems, ...rest } = await host.overview();
  return { ...rest, tools: tools.map(rowOf), problems: problems.map(({ file, message }) => ({ file, message })) };
}

async function detailOf(host: Host, name: string): Promise<ToolDetail> {
  const tool = (await host.overview()).tools.find((one) => one.name === name);
  if (!tool) throw new RouteError("NOT_FOUND", `There is no tool ${JSON.stringify(name)} here.`);
  const { classes, grants, file, sensitive, limits } = await host.describe(name);
  const { inputSchema, outputSchema } = tool;
  const source = tool.server ? undefined : await Deno.readTextFile(file).catch(() => undefined);
  return { ...rowOf(tool), classes: [...classes], grants, file, source, inputSchema, outputSchema, sensitive, limits };
}

function rowOf(tool: ToolEntry): ToolRow {
  const { name, displayName, description, classification, category, permission, reason, enabled, builtIn } = tool;
  const server = tool.server === undefined ? undefined : { name: tool.server, confined: tool.confined === true };
  return { name, displayName, description, classification, category, permission, reason, enabled, builtIn, server };
}
