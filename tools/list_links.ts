import {
  defineTool,
  joinNotices,
  Pager,
  pagingArgs,
  pathArg,
  type SkippedFile,
  skippedFiles,
  type ToolContext,
  ToolError,
  z,
} from "toolcrib";
import { findHeading, findScope, type Heading, parseNote, Vault } from "toolcrib/notes";

const DIRECTION = z.enum(["outgoing", "backlinks", "broken", "orphans"]);

const LINK_ROW = z.object({
  path: z.string(),
  line: z.number().optional(),
  link: z.string().optional(),
  target: z.string().optional(),
  missing: z.enum(["file", "heading", "block"]).optional(),
});

type LinkRow = z.infer<typeof LINK_ROW>;

const FILES_PER_REPORT = 500;

const LONGEST_LINK = 300;

export default defineTool({
  description: "List outgoing links, backlinks, broken links, or orphans: notes that nothing links to.",
  classification: "READ",
  category: "vault_operations",
  vault: true,
  limits: { timeoutMs: 180_000 },
  inputSchema: z.strictObject({
    path: pathArg().optional().describe("A note or folder"),
    direction: DIRECTION.optional().describe("Default: outgoing with a path, else broken"),
    ...pagingArgs(),
  }),
  outputSchema: z.object({
    path: z.string(),
    direction: DIRECTION,
    links: z.array(LINK_ROW),
    total: z.number(),
    nextOffset: z.number().optional(),
    skipped: skippedFiles(),
    notice: z.string().optional(),
  }),
  async execute({ path: given = ".", direction = given === "." ? "broken" : "outgoing", ...paging }, ctx) {
    if (direction === "backlinks" && given === ".") {
      throw new ToolError("Backlinks need a path: the note, attachment or folder that is linked to.", "INVALID_INPUT");
    }
    const path = await findScope(ctx.files, given);
    const survey = new LinkSurvey(ctx, await Vault.open(ctx.files), path);
    const pager = new Pager<LinkRow>(paging);
    for await (const row of survey[direction]()) pager.add(() => row);
    const { items: links, notice, ...page } = pager.page();
    const { skipped } = survey;
    const skipNotice = skipped.length > 0 &&
      "The files in `skipped` could not be read, so their links were not checked.";
    return { path, direction, links, ...page, skipped, notice: joinNotices(notice, skipNotice) };
  },
});

type Context = Pick<ToolContext, "files" | "progress">;
type Anchors = { headings: Heading[]; blocks: Set<string> };

/** The links of a file, a folder or (for ".") the vault. Nothing outlives the call, so nothing can be stale. */
class LinkSurvey {
  readonly #skipped = new Map<string, string>();
  readonly #anchors = new Map<string, Anchors | undefined>();

  constructor(private readonly ctx: Context, private readonly vault: Vault, private readonly scope: string) {}

  get skipped(): SkippedFile[] {
    return Array.from(this.#skipped, ([path, reason]) => ({ path, reason }));
  }

  async *outgoing(): AsyncGenerator<LinkRow> {
    for await (const { subpath, ...row } of this.#links(this.#inScope(this.vault.files))) {
      yield { ...row, missing: await this.#missing(row.target, subpath) };
    }
  }

  async *broken(): AsyncGenerator<LinkRow> {
    for await (const row of this.outgoing()) if (row.missing) yield row;
  }

  /** Links from within the scope are not backlinks. */
  async *backlinks(): AsyncGenerator<LinkRow> {
    const targets = new Set(this.#inScope(this.vault.files));
    const sources = this.vault.files.filter((path) => !targets.has(path));
    for await (const { subpath, ...row } of this.#links(sources, targets.size === 1 ? [...targets][0] : undefined)) {
      if (targets.has(row.target ?? "")) yield { ...row, missing: await this.#missing(row.target, subpath) };
    }
  }

  async *orphans(): AsyncGenerator<LinkRow> {
    const orphans = new Set(this.#inScope(this.vault.notes));
    for await (const { path, target } of this.#links(this.vault.files)) {
      if (target !== undefined && target !== path) orphans.delete(target);
    }
    for (const path of orphans) yield { path };
  }

  #inScope(paths: readonly string[]): string[] {
    return paths.filter((path) => this.scope === "." || `${path}/`.startsWith(`${this.scope}/`));
  }

  async *#links(paths: readonly string[], onlyTo?: string) {
    const sources = paths.filter((path) => /\.(md|canvas)$/i.test(path));
    for (const [index, path] of sources.entries()) {
      if (index > 0 && index % FILES_PER_REPORT === 0) this.ctx.progress(index, sources.length, "Reading links");
      const links = await this.#read(
        path,
        (text) => onlyTo ? this.vault.linksTo(onlyTo, path, text) : this.vault.linksIn(path, text),
      );
      for (const { line, link, ...reach } of links ?? []) {
        const shown = link.length > LONGEST_LINK ? `${link.slice(0, LONGEST_LINK).toWellFormed()}…` : link;
        yield { path, line, link: shown, ...reach };
      }
    }
  }

  async #missing(target: string | undefined, subpath: string | undefined): Promise<LinkRow["missing"]> {
    if (target === undefined) return "file";
    // After an attachment, `#` brings a page or a size.
    if (!subpath || !/\.md$/i.test(target)) return;
    if (!this.#anchors.has(target)) this.#anchors.set(target, await this.#read(target, anchorsOf));
    const anchors = this.#anchors.get(target);
    if (!anchors) return;
    if (subpath.startsWith("^")) return anchors.blocks.has(subpath.slice(1).toLowerCase()) ? undefined : "block";
    return findHeading(anchors, subpath) ? undefined : "heading";
  }

  async #read<T>(path: string, parse: (text: string) => T): Promise<T | undefined> {
    try {
      return parse(await this.ctx.files.readText(path));
    } catch (error) {
      this.#skipped.set(path, error instanceof Error ? error.message : String(error));
    }
  }
}

function anchorsOf(text: string): Anchors {
  const { headings, blocks } = parseNote(text);
  // A slice of a string keeps the whole of it in memory, and a clone does not.
  return structuredClone({ headings, blocks: new Set(blocks.map(({ id }) => id.toLowerCase())) });
}
