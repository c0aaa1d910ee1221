import assert from "node:assert/strict";
import { join, sep } from "node:path";
import type { Classification } from "../../../runtime/core/manifest.ts";
import { ConfigError } from "../../../runtime/core/result.ts";
import { loadPolicy } from "../../../runtime/policy/load.ts";
import type { Policy, Subject } from "../../../runtime/policy/policy.ts";

/** A folder for policy files that goes away with its `using`. */
export function policyFolder() {
  const path = Deno.makeTempDirSync();
  return {
    path,
    write(name: string, content: string | Uint8Array): string {
      const file = join(path, name);
      Deno.writeFileSync(file, typeof content === "string" ? new TextEncoder().encode(content) : content);
      return file;
    },
    [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }),
  };
}

export async function load(content: string | Uint8Array, name = "p.yaml"): Promise<Policy> {
  using folder = policyFolder();
  return await loadPolicy({ named: folder.write(name, content) });
}

/** The message with which a file is refused, from the file's name on. */
export async function refusal(content: string | Uint8Array, name = "p.yaml"): Promise<string> {
  using folder = policyFolder();
  const error = await loadPolicy({ named: folder.write(name, content) }).catch((error) => error);
  assert.ok(error instanceof ConfigError, error instanceof Error ? error : `Accepted: ${content}`);
  assert.ok(error.message.startsWith(join(folder.path, name)), error.message);
  return error.message.replace(folder.path + sep, "");
}

export function tool(name: string, ...classes: Classification[]): Subject {
  return { name, classes, alwaysAsk: false };
}
