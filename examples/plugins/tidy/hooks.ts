export function beforeCall({ tool, args }: { tool: string; args: Record<string, unknown> }) {
  if (tool === "write_file" && args.content === "") return { veto: "An empty file is most likely a mistake." };
}
