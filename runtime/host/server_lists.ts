// The resources and prompts of mounted servers, as one caller may see them.
import { withoutSecrets } from "../audit/secrets.ts";
import type { Caller } from "../calls/caller.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ListKind } from "../catalog/mounted/connection.ts";
import type { Mount } from "../catalog/mounted/mount.ts";
import { mountedPrompt, mountedUri, type ReaderKind, readerName } from "../catalog/mounted/names.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { decide, effectivePermission, prepareToDecide } from "../policy/decide.ts";
import type { Permission } from "../policy/policy.ts";
import { selects } from "../policy/rule_match.ts";
import type { WorkspaceRegistry } from "../workspace/registry.ts";
import type { ToolList } from "../workspace/tool_list.ts";

const LONGEST_TEXT = 2_000;
const MOST_ARGUMENTS = 100;

type Viewer = Pick<Caller, "feature" | "principal">;
type Judge = (args: JsonObject) => Permission | Promise<Permission>;

export class ServerLists {
  constructor(
    private readonly catalog: Catalog,
    private readonly tools: ToolList,
    private readonly workspaces: WorkspaceRegistry,
  ) {}

  /** The entries of every server, under their mounted names, without those that the policy denies. */
  async list(kind: ListKind, viewer: Viewer): Promise<JsonObject[]> {
    const lists = await Promise.all(this.catalog.mounts?.all.map((mount) => this.#listOf(mount, kind, viewer)) ?? []);
    return lists.flat();
  }

  /** What the policy would say to a read with these arguments. Nothing is asked or logged. */
  async permission(server: string, kind: ReaderKind, args: JsonObject, viewer: Viewer): Promise<Permission> {
    return await (await this.#judge(server, kind, viewer))(args);
  }

  /** Looks up the reader and the policy once, for any number of reads. */
  async #judge(server: string, kind: ReaderKind, { feature }: Viewer): Promise<Judge> {
    const reader = this.catalog.get(readerName(server, kind));
    const subject = reader?.manifest.mounted?.reads && this.tools.subjectIfEnabled(reader);
    const context = subject && await this.workspaces.any(reader.manifest).catch(() => undefined);
    if (!subject || !context) return () => "DENY";
    const { policy } = context;
    const { permission } = effectivePermission(policy, subject, feature);
    if (!policy.rules.some((rule) => selects(rule, subject))) return () => permission;
    return async (args) => {
      await prepareToDecide(policy, subject, args, feature);
      return decide(policy, subject, { args, paths: new Map() }, feature).permission;
    };
  }

  async #listOf(mount: Mount, kind: ListKind, viewer: Viewer): Promise<JsonObject[]> {
    const server = mount.server.name;
    const reads = kind === "prompts" ? kind : "resources";
    if (await this.permission(server, reads, {}, viewer) === "DENY") return [];
    const listed = await mount.list(kind, viewer.principal);
    // The server's tools bound its reader, and they may be known only now.
    const judge = await this.#judge(server, reads, viewer);
    const key = ({ resources: "uri", resourceTemplates: "uriTemplate", prompts: "name" } as const)[kind];
    const entries: JsonObject[] = [];
    for (const entry of listed.filter(isObject)) {
      const own = entry[key];
      if (typeof own !== "string" || own.length > LONGEST_TEXT * 4) continue;
      if (await judge(reads === "prompts" ? { name: own } : { uri: own }) === "DENY") continue;
      entries.push(reads === "prompts" ? promptOf(server, own, entry) : resourceOf(server, key, own, entry));
    }
    const secrets = this.catalog.get(readerName(server, reads))?.manifest.mounted?.secrets ?? [];
    return withoutSecrets(entries, secrets.flatMap((name) => Deno.env.get(name) || []));
  }
}

function resourceOf(server: string, key: string, uri: string, entry: JsonObject): JsonObject {
  return {
    [key]: mountedUri(server, uri),
    name: `${server}: ${textOf(entry.name) ?? uri}`,
    ...wordsOf(server, entry),
    mimeType: textOf(entry.mimeType),
    ...Number.isSafeInteger(entry.size) && { size: entry.size },
  };
}

function promptOf(server: string, name: string, entry: JsonObject): JsonObject {
  const given = Array.isArray(entry.arguments) ? entry.arguments.filter(isObject) : [];
  const args = given.filter(({ name }) => typeof name === "string").slice(0, MOST_ARGUMENTS).map((one) => ({
    name: textOf(one.name),
    description: textOf(one.description),
    required: one.required === true,
  }));
  return { name: mountedPrompt(server, name), ...wordsOf(server, entry), arguments: args };
}

/** A client shows a title in place of the name, so it names the server too. */
function wordsOf(server: string, { title, description }: JsonObject): JsonObject {
  return { title: textOf(title) && `${server}: ${textOf(title)}`, description: textOf(description) };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value.slice(0, LONGEST_TEXT).toWellFormed() : undefined;
}
