import { defineCommand } from "../command.ts";

export default defineCommand({
  summary: "Serve the tools to an MCP client on stdin and stdout.",
  details: "A client may start the server in any folder, so give --workspace as an absolute path.",
  options: {},
  async run({ hostOptions }) {
    const { serveMcpStdio } = await import("../../mcp/stdio.ts");
    await serveMcpStdio({ ...hostOptions, watch: true });
  },
});
