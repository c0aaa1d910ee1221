import { defineTool, joinNotices, pathArg, type ToolContext, ToolError, z } from "toolcrib";
import {
  appendContent,
  changeNote,
  dateFormatter,
  fillTemplate,
  findNote,
  newNotePath,
  readNoteText,
  readProperties,
  requireWholeNote,
  Vault,
} from "toolcrib/notes";

const UNFILLED_NAMED = 10;

export default defineTool({
  description: "Create a note, by the vault's settings. An existing daily note is appended to.",
  classification: "WRITE",
  category: "vault_operations",
  vault: true,
  preview: true,
  permissions: { host: ["vaultSettings"] },
  inputSchema: z.strictObject({
    path: pathArg().optional().describe("A path or name"),
    content: z.string().optional().describe("Markdown"),
    template: pathArg().optional().describe("Its name"),
    daily: z.union([z.boolean(), z.string()]).optional().describe("Instead of path: true (today) or YYYY-MM-DD"),
  }),
  outputSchema: z.object({ path: z.string(), created: z.boolean() }),
  async execute({ path: given, content = "", template: named, daily }, ctx) {
    const { files } = ctx;
    const day = dayOf(daily);
    if (day && given !== undefined) {
      throw new ToolError("Give path or daily, not both: the vault's settings name a daily note.", "INVALID_INPUT");
    }
    const dates = () => dateFormatter(day, String(ctx.config.locale ?? "en"));
    const settings = day ? await ctx.vaultSettings("dailyNotes") : undefined;
    const path = settings
      ? await newNotePath(files, `${settings.folder}/${(await dates())(settings.format)}`)
      : await ordinaryPath(ctx, given);
    await (given === undefined ? files.judgeAs([], { path }) : files.judgeAs([[given, path]]));

    if (await files.exists(path)) {
      if (!day) throw new ToolError(`${JSON.stringify(path)} already exists. Use edit_note to change it.`, "CONFLICT");
      await changeNote(files, path, (text) => appendContent(text, content, path));
      const notice = joinNotices(
        named && "The note was there already, so the template was not used.",
        contentNotice(content),
      );
      return { success: true, data: { path, created: false }, notice };
    }

    const source = named ? await namedTemplate(ctx, named) : await dailyTemplate(ctx, settings?.template);
    const title = path.replace(/^.*\/|\.md$/gi, "");
    const { text, unfilled } = source === undefined ? { text: content, unfilled: [] } : fillTemplate(
      await readNoteText(files, source),
      { ...await ctx.vaultSettings("templates"), title, date: await dates(), content },
      source,
    );
    await files.write(path, text);
    const error = readProperties(text).propertiesError;
    const notice = joinNotices(
      unfilled.length > 0 &&
        `Only a plugin can fill these in, so they stay as they are: ${unfilled.slice(0, UNFILLED_NAMED).join(", ")}.`,
      error ? `${path}:${error.line}: the front matter is not valid: ${error.message}.` : contentNotice(content),
    );
    return { success: true, data: { path, created: true }, notice };
  },
});

/** Content that goes after other text cannot keep invalid front matter as such. */
function contentNotice(content: string): string | undefined {
  const error = readProperties(content).propertiesError;
  return error &&
    `The content's front matter was added as text, since line ${error.line} is not valid: ${error.message}.`;
}

/** A shell or a model may send a boolean as text. */
function dayOf(daily: boolean | string = false): string | undefined {
  const text = String(daily).trim();
  if (text === "false" || text === "") return undefined;
  return text === "true" ? "today" : text;
}

/** A name without a folder goes to the vault's folder for new notes. */
async function ordinaryPath(ctx: ToolContext, given: string | undefined): Promise<string> {
  if (given?.includes("/")) return newNotePath(ctx.files, given);
  const { newNoteFolder } = await ctx.vaultSettings("files");
  if (given !== undefined) return newNotePath(ctx.files, `${newNoteFolder}/${given}`);
  for (let count = 0;; count++) {
    const path = await newNotePath(ctx.files, `${newNoteFolder}/Untitled${count > 0 ? ` ${count}` : ""}`);
    if (!await ctx.files.exists(path)) return path;
  }
}

/** The template folder is searched first, since a note often has the same name as its template. */
async function namedTemplate({ files, vaultSettings }: ToolContext, name: string): Promise<string> {
  requireWholeNote(name);
  const { folder } = await vaultSettings("templates");
  const inFolder = (path: string) => fold(path).startsWith(`${fold(folder)}/`);
  const templates = new Vault(folder ? (await Vault.open(files)).notes.filter(inFolder) : []);
  const path = templates.resolve(name, "") ?? await findNote(files, name);
  await files.judgeAs([[name, path]]);
  // Any note can serve as a template, which must not be a way to copy one that the caller may not read.
  if (inFolder(path) || (await files.readable([path])).length > 0) return path;
  const problem = "is not in the vault's template folder, and the policy does not let you read it unasked";
  throw new ToolError(`${JSON.stringify(name)} ${problem}.`, "NOT_PERMITTED");
}

async function dailyTemplate({ files }: ToolContext, setting = ""): Promise<string | undefined> {
  if (setting === "") return undefined;
  if (await files.exists(`${setting}.md`)) return `${setting}.md`;
  const path = (await Vault.open(files)).resolve(setting, "");
  if (path) return path;
  throw new ToolError(
    `The vault's template for daily notes, ${JSON.stringify(setting)}, does not exist. Create it, or give template.`,
    "NOT_FOUND",
  );
}

function fold(path: string): string {
  return path.normalize().toLowerCase();
}
