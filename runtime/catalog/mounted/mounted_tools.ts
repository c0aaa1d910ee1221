import { textGlob } from "../../core/glob.ts";
import { canonicalJson, isObject } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { sha256 } from "../../core/sha256.ts";
import type { Server } from "../../policy/policy.ts";
import { readManifest } from "../read_manifest.ts";
import type { Problem, Tool } from "../tool.ts";
import { secretNamesOf } from "./variables.ts";

const STRICTEST_FIRST = ["EXTERNAL", "DESTRUCTIVE", "WRITE", "READ"];

export function labelOf({ name }: Server): string {
  return `servers.${name}`;
}

/** A server's own listing as tools. Its hints are ignored: only the policy classifies. */
export function toolsOf(server: Server, listing: unknown[]): (Tool | Problem)[] {
  const file = labelOf(server);
  const place = server.transport === "stdio" ? server.command : URL.parse(server.url)?.host ?? "its url";
  return listing.filter(isObject).map(({ name, title, description, inputSchema, outputSchema }) => {
    try {
      if (typeof name !== "string") throw new Error("It has no name.");
      const classification = classificationOf(server, name);
      const described = {
        displayName: title ?? undefined,
        description: description ?? undefined,
        inputSchema,
        outputSchema: outputSchema ?? undefined,
      };
      const manifest = readManifest(
        JSON.parse(JSON.stringify({ ...described, classification })),
        `${server.name}_${name.replace(/[^\w-]/g, "_")}`,
      );
      return {
        manifest: {
          ...manifest,
          category: server.name,
          mounted: { server: server.name, tool: name, place, secrets: secretNamesOf(server) },
        },
        file,
        // The hash covers all of this, so that an approval ends when the server or its description of the tool changes.
        sourceHash: sha256(canonicalJson([{ ...server, classified: [] }, name, described])),
        code: { files: [] },
      };
    } catch (error) {
      return {
        file,
        message: `Its tool ${JSON.stringify(String(name).slice(0, 100))} is left out. ${messageOf(error)}`,
      };
    }
  });
}

function classificationOf(server: Server, tool: string): string {
  const matching = server.classified.filter(([glob]) => textGlob(glob)(tool));
  const classes: string[] = matching.map(([, classification]) => classification);
  return STRICTEST_FIRST.find((one) => classes.includes(one)) ?? server.classification;
}
