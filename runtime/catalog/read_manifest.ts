import { isObject, isStringList, type JsonObject, type JsonSchema, nestsDeeperThan } from "../core/json.ts";
import { LIMITS } from "../core/limits.ts";
import {
  CAPABILITIES,
  type Classification,
  CLASSIFICATIONS,
  type Manifest,
  type ToolPermissions,
} from "../core/manifest.ts";
import { messageOf } from "../core/result.ts";
import { propertiesOf } from "../core/schema/branches.ts";
import { checker } from "../core/schema/check.ts";
import { withNullAsType } from "../core/schema/rewrite.ts";
import { didYouMean } from "../core/wording.ts";
import { asOneObject, portable } from "./portable_schema.ts";

type Field = [test: (value: unknown) => boolean, expected: string];

const TOOL_NAME = /^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$/;
const HOST = /^(\*|((\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?|\[[0-9a-f:.]+\])(:\d{1,5})?)$/i;
// The last three kinds of variable would configure Deno or the dynamic linker, and so the sandbox itself.
const VARIABLE = /^(?!DENO_|(DY)?LD_|NODE_(OPTIONS|CHANNEL))[A-Z_][A-Z0-9_]*$/i;

const text: Field = [(value) => typeof value === "string", "a string"];
const flag: Field = [(value) => typeof value === "boolean", "true or false"];
const object: Field = [isObject, "an object"];
const amount: Field = [
  (value) => Number.isInteger(value) && Number(value) > 0 && Number(value) < 2 ** 31,
  "a whole number above 0",
];
const listOf = (pattern: RegExp, what: string): Field => [
  (value) => isStringList(value) && value.every((item) => pattern.test(item)),
  `a list of ${what}`,
];

const DEFINITION: Record<string, Field> = {
  name: text,
  displayName: text,
  description: text,
  classification: [
    (value) => CLASSIFICATIONS.includes(value as Classification),
    `one of ${CLASSIFICATIONS.join(", ")}`,
  ],
  category: text,
  inputSchema: object,
  outputSchema: object,
  refined: flag,
  annotations: object,
  permissions: object,
  limits: object,
  sensitive: listOf(/./, "argument names"),
  preview: flag,
  alwaysAsk: flag,
  background: flag,
  enabled: flag,
  vault: flag,
};
const ANNOTATIONS: Record<string, Field> = { idempotent: flag, stateful: flag };
const TOOL_LIMITS: Record<string, Field> = { timeoutMs: amount, memoryMb: amount, outputBytes: amount };
const PERMISSIONS: Record<string, Field> = {
  net: listOf(HOST, 'hosts, such as "api.example.com", "example.com:8443", "*.example.com" or "*"'),
  run: listOf(/^(\/[^,\p{Cc}]+|[\w.+][\w.+-]*)$/u, "program names or absolute paths"),
  native: flag,
  fonts: flag,
  env: listOf(VARIABLE, "environment variable names, none of which configures Deno or the linker"),
  workspace: [(value) => value === "read" || value === "write", '"read" or "write"'],
  call: listOf(TOOL_NAME, "tool names"),
  host: listOf(new RegExp(`^(${Object.keys(CAPABILITIES).join("|")})$`), Object.keys(CAPABILITIES).join(", ")),
};
const NEEDS: ["net" | "workspace", Classification[]][] = [
  ["net", ["EXTERNAL"]],
  ["workspace", ["EXTERNAL"]],
];

/** Checks what a tool's process said of its definition. Throws an error that tells the author what to change. */
export function readManifest(described: unknown, defaultName: string): Manifest {
  if (nestsDeeperThan(described, LIMITS.argumentDepth * 2)) throw new Error("Its definition is nested too deeply.");
  const given = fields(described, DEFINITION, "") as Partial<Manifest>;
  const { classification, name = defaultName } = given;
  if (!classification) throw new Error(`It has no classification. Give ${DEFINITION.classification[1]}.`);
  if (!TOOL_NAME.test(name)) {
    throw new Error(`${JSON.stringify(name)} cannot be a tool's name. Use up to 64 of A-Z, a-z, 0-9, "_" and "-".`);
  }
  const manifest: Manifest = {
    ...given,
    name,
    classification,
    description: given.description ?? "",
    inputSchema: withNullAsType(given.inputSchema ?? { type: "object", additionalProperties: false }),
    refined: given.refined ?? false,
    annotations: fields(given.annotations, ANNOTATIONS, "annotations."),
    permissions: fields(given.permissions, PERMISSIONS, "permissions."),
    limits: fields(given.limits, TOOL_LIMITS, "limits."),
    sensitive: given.sensitive ?? [],
    preview: given.preview ?? false,
    alwaysAsk: given.alwaysAsk ?? false,
  };
  checkPermissions(manifest);
  checkSchemas(manifest);
  if (manifest.background) checkBackground(manifest);
  return manifest;
}

/** The same for a file of several tools. */
export function readMembers(described: unknown[], defaultName: string): { member: string; manifest: Manifest }[] {
  if (described.length === 0 || described.length > LIMITS.tools) {
    throw new Error(`It exports ${described.length} tools. A file may have from 1 to ${LIMITS.tools}.`);
  }
  const names = new Set<string>();
  return described.map((item) => {
    if (!isObject(item) || typeof item.member !== "string") throw new Error("Its list of tools is malformed.");
    try {
      const manifest = readManifest(item.definition, defaultName);
      const name = manifest.name.toLowerCase();
      if (names.has(name)) throw new Error(`Another tool in the file is named "${manifest.name}". Rename one of them.`);
      names.add(name);
      return { member: item.member, manifest };
    } catch (error) {
      throw new Error(`In its export ${item.member.slice(0, 100)}: ${messageOf(error)}`);
    }
  });
}

function fields(value: unknown, known: Record<string, Field>, prefix: string): JsonObject {
  const given = isObject(value) ? value : {};
  for (const [key, item] of Object.entries(given)) {
    if (!Object.hasOwn(known, key)) {
      const names = Object.keys(known).filter((name) => name !== "refined");
      throw new Error(
        `"${prefix}${key}" is not a field of a tool.${didYouMean(key, names) || ` Known: ${names.join(", ")}.`}`,
      );
    }
    const [test, expected] = known[key];
    if (!test(item)) {
      throw new Error(`"${prefix}${key}" must be ${expected}, not ${JSON.stringify(item).slice(0, 200)}.`);
    }
  }
  return given;
}

function checkPermissions({ classification, permissions, preview }: Manifest): void {
  const declares = (key: keyof ToolPermissions) =>
    key === "native" || key === "fonts" ? permissions[key] : permissions[key]?.length;
  for (const [key, classes] of NEEDS) {
    if (declares(key) && !classes.includes(classification)) {
      throw new Error(
        `A ${classification} tool cannot declare permissions.${key}; that needs ${classes.join(" or ")}.`,
      );
    }
  }
  for (const capability of permissions.host ?? []) {
    if ([classification, "any"].includes(CAPABILITIES[capability])) continue;
    throw new Error(
      `A ${classification} tool cannot use the host's "${capability}"; that needs ${CAPABILITIES[capability]}.`,
    );
  }
  const reach = (["net", "run", "native", "env", "call"] as const).find(declares);
  if (preview && reach) {
    throw new Error(
      `A tool with \`preview: true\` runs before it is approved, so it cannot declare permissions.${reach}.`,
    );
  }
}

function checkSchemas({ inputSchema, outputSchema }: Manifest): void {
  const attempt = (field: string, read: () => JsonSchema) => {
    try {
      return read();
    } catch (error) {
      throw new Error(`Its ${field} cannot be used: ${messageOf(error)}.`);
    }
  };
  const input = attempt("inputSchema", () => asOneObject(portable(inputSchema)));
  if (outputSchema) attempt("outputSchema", () => portable(outputSchema));
  if (Object.hasOwn(propertiesOf(input), "workspace")) {
    throw new Error('The argument name "workspace" is reserved for choosing among workspaces. Rename it.');
  }
}

function checkBackground({ classification, permissions, outputSchema }: Manifest): void {
  if (classification === "READ" || classification === "WRITE") {
    throw new Error(`A ${classification} tool cannot have \`background: true\`; that needs DESTRUCTIVE or EXTERNAL.`);
  }
  if (!permissions.run?.length) throw new Error("A tool with `background: true` must declare permissions.run.");
  if (outputSchema && checker(outputSchema)({ job: "j0" }).length > 0) {
    throw new Error("A tool with `background: true` can give `{ job }` alone, so its outputSchema must allow that.");
  }
}
