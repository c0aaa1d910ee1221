/** The `payload.json` of a built toolcrib. Paths are relative to that file's folder, and use `/`. */
export interface Payload {
  /** A digest of all the other files. */
  id: string;
  /** Folders of tools that were baked in, and the policy. */
  bakedTools: string[];
  bakedPolicy?: string;
  /** Built-in and baked tools, by file, so that none has to be described or fetched again. */
  tools: Record<string, ShippedTool>;
  /** The packages of each library that is not bundled, by its name. */
  libraries: Record<string, ShippedPackages>;
}

export interface ShippedTool {
  /** The hash of its sources when it was built. */
  hash: string;
  /** For a file of several tools, a list of `DescribedMember`. A tool that was baked in on another platform has none. */
  manifest?: unknown;
  /** Only for a tool that imports packages itself. */
  packages?: ShippedPackages;
}

export interface ShippedPackages {
  lock: string;
  npmrc: string;
  paths: string[];
  jsr?: string;
}

export const PAYLOAD_FILE = "payload.json";

/** The folder of a payload that serves as Deno's package cache. */
export const PAYLOAD_PACKAGES = "packages";
