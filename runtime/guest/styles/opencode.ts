// opencode's `tool()`.
import type { JsonObject } from "../../core/json.ts";
import { type Content, ToolError } from "../../core/result.ts";
import type { ToolContext } from "../../sdk/context.ts";
import { objectOf } from "../schemas.ts";
import type { Definition } from "./own.ts";

interface Attachment {
  mime: string;
  url: string;
  filename?: string;
}

type Result = string | { output?: string; attachments?: Attachment[] } | undefined;

export async function fromOpencode(tool: JsonObject): Promise<Definition> {
  const execute = tool.execute as (args: unknown, context: JsonObject) => Promise<Result>;
  return {
    description: tool.description,
    inputSchema: await objectOf(tool.args as JsonObject),
    async execute(args, ctx) {
      const result = await execute.call(tool, args, contextOf(ctx));
      if (typeof result === "string" || result?.output === undefined) return result;
      return { success: true, data: result.output, content: result.attachments?.map(contentOf) };
    },
  };
}

function contextOf(ctx: ToolContext): JsonObject {
  return {
    sessionID: "toolcrib",
    messageID: crypto.randomUUID(),
    agent: "toolcrib",
    directory: ctx.workspace,
    worktree: ctx.workspace,
    abort: ctx.signal,
    metadata({ title }: { title?: string }) {
      if (title) ctx.log(title);
    },
    async ask({ permission, patterns }: { permission: string; patterns: string[] }) {
      const request = [permission, ...patterns].join(" ");
      const answer = await ctx.ask(`Allow ${request}?`, ["yes", "no"]);
      if (answer !== "yes") throw new ToolError(`The user did not allow ${request}.`, "DECLINED");
    },
  };
}

function contentOf({ mime: mimeType, url, filename }: Attachment): Content {
  const [, data] = /^data:[^,]*;base64,(.*)$/s.exec(url) ?? [];
  if (data === undefined) return { type: "resource_link", uri: url, name: filename ?? url, mimeType };
  if (mimeType.startsWith("image/")) return { type: "image", data, mimeType };
  return {
    type: "resource",
    resource: { uri: `attachment:${encodeURIComponent(filename ?? "file")}`, mimeType, blob: data },
  };
}
