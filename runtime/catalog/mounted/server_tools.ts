// Turns what a mounted server lists into tools of the catalog.
import { textGlob } from "../../core/glob.ts";
import { canonicalJson, isObject } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import { sha256 } from "../../core/sha256.ts";
import { sandboxOf, type Server } from "../../policy/policy.ts";
import { classesOfSandbox } from "../../sandbox/grants.ts";
import { readManifest } from "../read_manifest.ts";
import type { Problem, Tool } from "../tool.ts";
import { type ReaderKind, readerName } from "./names.ts";
import { READERS } from "./readers.ts";
import { secretNamesOf } from "./variables.ts";

const STRICTEST_FIRST = ["EXTERNAL", "DESTRUCTIVE", "WRITE", "READ"];

export function labelOf({ name }: Server): string {
  return `servers.${name}`;
}

/** A server's own listing as tools. Its hints are ignored: only the policy and its grants classify. */
export function toolsOf(server: Server, listing: unknown[]): (Tool | Problem)[] {
  const file = labelOf(server);
  const place = server.transport === "stdio" ? server.command : URL.parse(server.url)?.host ?? "its url";
  const sandbox = sandboxOf(server);
  return listing.filter(isObject).filter(({ name }) => isOffered(server, String(name))).map(
    ({ name, title, description, inputSchema, outputSchema }) => {
      try {
        if (typeof name !== "string") throw new Error("It has no name.");
        const stated = classificationOf(server, name);
        const classes = sandbox && !stated ? classesOfSandbox(sandbox) : undefined;
        const classification = stated ?? classes?.[0] ?? "EXTERNAL";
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
            limits: server.timeoutMs === undefined ? {} : { timeoutMs: server.timeoutMs },
            mounted: { server: server.name, tool: name, place, secrets: secretNamesOf(server), sandbox, classes },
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
    },
  );
}

/** It is made as one of the server's tools is, and has the class of those that the entry does not single out. */
export function readerOf(server: Server, kind: ReaderKind): Tool {
  const [tool] = toolsOf({ ...server, classified: [], includeTools: undefined, excludeTools: undefined }, [{
    name: kind,
    ...READERS[kind],
  }]) as Tool[];
  const mounted = { ...tool.manifest.mounted!, reads: kind };
  return { ...tool, manifest: { ...tool.manifest, name: readerName(server.name, kind), mounted } };
}

function isOffered({ includeTools = ["*"], excludeTools = [] }: Server, tool: string): boolean {
  const matches = (glob: string) => textGlob(glob)(tool);
  return includeTools.some(matches) && !excludeTools.some(matches);
}

function classificationOf(server: Server, tool: string): string | undefined {
  const matching = server.classified.filter(([glob]) => textGlob(glob)(tool));
  const classes: string[] = matching.map(([, classification]) => classification);
  return STRICTEST_FIRST.find((one) => classes.includes(one)) ?? server.classification;
}
