// `deno task generate`: rewrites the files that are derived from the built-in tools and from the policy's format.
// A test checks that it was run.
import { basename, join } from "node:path";
import { defaultNameOf, KNOWN_MANIFESTS } from "../catalog/describe.ts";
import { asOneObject, portable } from "../catalog/portable_schema.ts";
import { readManifest } from "../catalog/read_manifest.ts";
import { isToolFile } from "../catalog/tool.ts";
import type { JsonSchema } from "../core/json.ts";
import { CLASSIFICATIONS, type Manifest } from "../core/manifest.ts";
import { propertiesOf, requiredOf, valuesOf } from "../core/schema/branches.ts";
import { policySchema } from "../policy/format.ts";
import { installation } from "../sandbox/installation.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { readSources } from "../sandbox/sources.ts";
import { homeFolders } from "../state/home.ts";

/** The text of each file, by its path in the checkout. `wanted` picks among the files of `tools/`. */
export async function generated(wanted: (name: string) => boolean = () => true): Promise<Record<string, string>> {
  const install = installation();
  const [folder] = install.toolFolders;
  const home = Deno.makeTempDirSync({ prefix: "toolcrib-generate-" });
  const known: Record<string, { hash: string; manifest: Manifest }> = {};
  try {
    await using sandbox = new Sandbox(install, homeFolders(home), { required: () => false });
    const names = Array.from(Deno.readDirSync(folder), ({ name }) => name);
    for (const name of names.filter(isToolFile).filter(wanted).sort()) {
      const { files, hash, usesPackages } = readSources(join(folder, name));
      const described = await sandbox.describe({
        files,
        packages: usesPackages ? await sandbox.fetchPackages(files[0]) : undefined,
      });
      known[basename(name)] = { hash, manifest: readManifest(described, defaultNameOf(name)) };
    }
  } finally {
    Deno.removeSync(home, { recursive: true });
  }
  const lines = Object.entries(known).map(([name, entry]) => `${JSON.stringify(name)}: ${JSON.stringify(entry)}`);
  return {
    [`tools/${KNOWN_MANIFESTS}`]: `{\n${lines.join(",\n")}\n}\n`,
    "policies/policy.schema.json": `${JSON.stringify(policySchema(), null, 2)}\n`,
    "docs/built-in-tools.md": reference(Object.values(known).map(({ manifest }) => manifest)),
  };
}

function reference(manifests: Manifest[]): string {
  const groups = [false, true].flatMap((vault) =>
    CLASSIFICATIONS.map((classification) => ({
      title: `${classification}${vault ? ", in a vault" : ""}`,
      tools: manifests.filter((one) => one.classification === classification && (one.vault ?? false) === vault),
    }))
  );
  const sections = groups
    .filter(({ tools }) => tools.length > 0)
    .flatMap(({ title, tools }) => [`## ${title}`, ...tools.map(entryOf)]);
  return [
    "<!-- Written by `deno task generate` from the files in tools/. -->\n\n# Built-in tools",
    "What a model is told of each. `?` marks an optional argument. How they behave is in [files](files.md),\n" +
    "[shell and templates](shell-and-templates.md), [web tools](web-tools.md), [documents](documents.md) and [vaults](vaults.md).",
    ...sections,
  ].join("\n\n") + "\n";
}

function entryOf({ name, description, inputSchema }: Manifest): string {
  const schema = asOneObject(portable(inputSchema));
  const rows = Object.entries(propertiesOf(schema)).map(([key, field]) => {
    const notes = [field.description, "default" in field && `Default: \`${JSON.stringify(field.default)}\``];
    const text = notes.filter(Boolean).join(". ");
    const optional = requiredOf(schema).includes(key) ? "" : "?";
    return `- \`${key}${optional}\` (${typeOf(field)})${text && `: ${text}`}`;
  });
  return [`### \`${name}\``, description, rows.join("\n")].filter(Boolean).join("\n\n");
}

function typeOf(field: JsonSchema): string {
  const alternatives = (field.anyOf ?? field.oneOf) as JsonSchema[] | undefined;
  return valuesOf(field)?.map((value) => `\`${value}\``).join(", ") ?? alternatives?.map(typeOf).join(" or ") ??
    String(field.type ?? "any");
}

if (import.meta.main) {
  for (const [path, text] of Object.entries(await generated())) {
    Deno.writeTextFileSync(join(installation().root, path), text);
  }
}
