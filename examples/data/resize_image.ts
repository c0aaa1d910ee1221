// A WRITE tool with a native addon. The copy that it writes is judged by the policy, and can be undone.
import sharp from "npm:sharp@0.35.6";
import { defineTool, pathArg, ToolError, z } from "toolcrib";

const pixels = z.int().min(1).max(20_000);

export default defineTool({
  description: "Write a copy of an image that fits within a width, a height or both. It keeps its proportions, is " +
    "never enlarged, and loses its metadata, such as where it was taken.",
  classification: "WRITE",
  permissions: { native: true },
  inputSchema: z.strictObject({
    path: pathArg().describe("The image"),
    output: pathArg().describe("The copy. Its extension picks the format: .jpg, .png, .webp, .avif, .gif or .tiff"),
    width: pixels.optional().describe("The most pixels across"),
    height: pixels.optional().describe("The most pixels down"),
    overwrite: z.boolean().default(false).describe("Replace the output if it exists"),
  }),
  outputSchema: z.object({
    width: z.number(),
    height: z.number(),
    bytes: z.number(),
    changed: z.array(z.string()).optional(),
    changeId: z.string().optional(),
  }),
  async execute({ path, output, width, height, overwrite }, { files }) {
    const format = /\.(jpe?g|png|webp|avif|gif|tiff?)$/i.exec(output)?.[1].toLowerCase();
    if (!format) throw new ToolError(`"${output}" does not end in an image format, such as .jpg.`, "INVALID_INPUT");
    if (!overwrite && await files.exists(output)) {
      throw new ToolError(`"${output}" exists. Choose another name, or pass overwrite.`, "CONFLICT");
    }
    const image = sharp(await files.read(path), { autoOrient: true, animated: format === "gif" || format === "webp" })
      .resize({ width, height, fit: "inside", withoutEnlargement: true });
    // JPEG has no transparency, and would show it as black.
    if (format.startsWith("jp")) image.flatten({ background: "white" });
    const { data, info } = await image.toFormat(format as "png").toBuffer({ resolveWithObject: true }).catch(
      (error) => {
        throw new ToolError(`"${path}" cannot be resized: ${error.message}`, "INVALID_INPUT");
      },
    );
    await files.write(output, data);
    return { width: info.width, height: info.pageHeight ?? info.height, bytes: data.length };
  },
});
