// Reads what a project's tsconfig.json, jsconfig.json, deno.json and package.json say about its modules.
import { dirname, join, resolve } from "node:path";
import JSON5 from "json5";
import { realPathOf } from "../../core/files/disk.ts";
import { relativeTo } from "../../core/files/relative_path.ts";
import { isObject, isStringList, type JsonObject, own } from "../../core/json.ts";
import { messageOf } from "../../core/result.ts";
import type { ProjectFiles } from "./project_files.ts";

/** `init` writes this import map for editors. It points at toolcrib's types, and is not for running anything. */
const EDITOR_IMPORT_MAP = ".toolcrib-imports.json";

/** The compiler options that change what a module does. */
const EMIT_OPTIONS = [
  ...["experimentalDecorators", "useDefineForClassFields", "target"],
  ...["jsx", "jsxFactory", "jsxFragmentFactory", "jsxImportSource"],
];

const DENO_CONFIGS = ["deno.json", "deno.jsonc"];

interface TypeScriptSettings {
  options: JsonObject;
  /** Absolute. */
  baseUrl?: string;
  paths?: { table: JsonObject; folder: string };
}

export class ProjectSettings {
  readonly #parsed = new Map<string, JsonObject | undefined>();
  readonly #typeScript = new Map<string, TypeScriptSettings>();

  constructor(private readonly files: ProjectFiles) {}

  /** `folder` and those above it, as far as the project reaches. */
  foldersFrom(folder: string): string[] {
    const inProject = relativeTo(this.files.root, folder);
    if (inProject === undefined) return [];
    return inProject === "" ? [folder] : [folder, ...this.foldersFrom(dirname(folder))];
  }

  /** The settings in a file, which may have comments and trailing commas. */
  at(path: string): JsonObject | undefined {
    if (this.#parsed.has(path)) return this.#parsed.get(path);
    const text = this.files.settingsAt(path);
    try {
      const parsed: unknown = text?.trim() ? JSON5.parse(text) : undefined;
      this.#parsed.set(path, isObject(parsed) ? parsed : undefined);
    } catch (error) {
      throw new Error(`${this.files.nameOf(path)} is not valid: ${messageOf(error).replace("JSON5: ", "")}.`);
    }
    return this.#parsed.get(path);
  }

  /** Whether the nearest package.json says that its .js files are ES modules. */
  isModuleScope(file: string): boolean {
    return this.#nearest(dirname(file), ["package.json"])?.settings.type === "module";
  }

  compilerOptionsFor(file: string): JsonObject {
    const ofDeno = this.#nearest(dirname(file), DENO_CONFIGS)?.settings.compilerOptions;
    const options = { ...this.#typeScriptIn(dirname(file)).options, ...isObject(ofDeno) && ofDeno };
    // These leave JSX to a later step, and there is none.
    if (["preserve", "react-native", "precompile"].includes(String(options.jsx))) options.jsx = "react-jsx";
    return Object.fromEntries(EMIT_OPTIONS.filter((name) => name in options).map((name) => [name, options[name]]));
  }

  /** The places where `paths` and `baseUrl` say to look for a bare specifier, in order. */
  aliasesOf(specifier: string, importer: string): string[] {
    const { baseUrl, paths } = this.#typeScriptIn(dirname(importer));
    const aliases = paths ? matchPaths(paths.table, specifier).map((one) => resolve(baseUrl ?? paths.folder, one)) : [];
    return baseUrl ? [...aliases, join(baseUrl, specifier)] : aliases;
  }

  /** What the nearest deno.json that knows a bare specifier maps it to: an absolute path, or a package. */
  mappingOf(specifier: string, importer: string): string | undefined {
    for (const folder of this.foldersFrom(dirname(importer))) {
      const config = this.#denoConfigIn(folder);
      if (!config) continue;
      const { importMap } = config;
      const file = typeof importMap === "string" && !importMap.endsWith(EDITOR_IMPORT_MAP) &&
        resolve(folder, importMap);
      const target = file
        ? matchImports(this.at(file)?.imports, specifier, dirname(file))
        : matchImports(config.imports, specifier, folder);
      const found = target ?? this.#exportOfMember(config, specifier, folder);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  /** The members of a Deno workspace import each other by name. */
  #exportOfMember({ workspace }: JsonObject, specifier: string, folder: string): string | undefined {
    const listed = isObject(workspace) ? workspace.members : workspace;
    const members = (isStringList(listed) ? listed : []).flatMap((member) => this.#expand(resolve(folder, member)));
    for (const member of members) {
      const { name, exports } = this.#denoConfigIn(member) ?? {};
      if (typeof name !== "string" || !`${specifier}/`.startsWith(`${name}/`)) continue;
      const target = own(isObject(exports) ? exports : { ".": exports }, `.${specifier.slice(name.length)}`);
      if (typeof target === "string") return resolve(member, target);
    }
    return undefined;
  }

  #expand(member: string): string[] {
    if (!/[\\/]\*$/.test(member)) return [member];
    const parent = realPathOf(dirname(member));
    if (parent === undefined || this.files.objectionTo(parent)) return [];
    return Array.from(Deno.readDirSync(parent), ({ name }) => join(parent, name)).sort();
  }

  #denoConfigIn(folder: string): JsonObject | undefined {
    return DENO_CONFIGS.map((name) => this.at(join(folder, name))).find(Boolean);
  }

  #nearest(start: string, names: string[]): { path: string; settings: JsonObject } | undefined {
    for (const path of this.foldersFrom(start).flatMap((folder) => names.map((name) => join(folder, name)))) {
      const settings = this.at(path);
      if (settings) return { path, settings };
    }
    return undefined;
  }

  #typeScriptIn(folder: string): TypeScriptSettings {
    if (!this.#typeScript.has(folder)) {
      const path = this.#nearest(folder, ["tsconfig.json", "jsconfig.json"])?.path;
      this.#typeScript.set(folder, path ? this.#withReferences(path) : { options: {} });
    }
    return this.#typeScript.get(folder)!;
  }

  /** A tsconfig.json with no options of its own may only refer to others, such as tsconfig.app.json. */
  #withReferences(path: string): TypeScriptSettings {
    const settings = this.#withBases(path, dirname(path), []);
    const { references } = this.at(path)!;
    if (Object.keys(settings.options).length > 0 || !Array.isArray(references)) return settings;
    const others = references.filter(isObject).map((one) => resolve(dirname(path), String(one.path)))
      .filter((file) => file.endsWith(".json")).map((file) => this.#withBases(file, dirname(file), []));
    return others.find(({ paths }) => paths) ?? others[0] ?? settings;
  }

  #withBases(path: string, configDir: string, seen: string[]): TypeScriptSettings {
    const config = seen.includes(path) ? undefined : this.at(path);
    const folder = dirname(realPathOf(path) ?? path);
    const bases = [config?.extends].flat().flatMap((name) => typeof name === "string" ? this.#base(name, folder) : []);
    const written = JSON.stringify(isObject(config?.compilerOptions) ? config.compilerOptions : {});
    const options = JSON.parse(written.replaceAll("${configDir}", () => JSON.stringify(configDir).slice(1, -1)));
    const last: TypeScriptSettings = {
      options,
      ...typeof options.baseUrl === "string" && { baseUrl: resolve(folder, options.baseUrl) },
      ...isObject(options.paths) && { paths: { table: options.paths, folder } },
    };
    const all = [...bases.map((base) => this.#withBases(base, configDir, [...seen, path])), last];
    return { ...Object.assign({}, ...all), options: Object.assign({}, ...all.map(({ options }) => options)) };
  }

  /** The file that `extends` names. One that is not installed is passed over, as most set only type checks. */
  #base(name: string, folder: string): string[] {
    const places = name.startsWith(".")
      ? [resolve(folder, name)]
      : this.foldersFrom(folder).map((above) => resolve(above, "node_modules", name));
    const candidates = places.flatMap((place) =>
      place.endsWith(".json") ? [place] : [`${place}.json`, join(place, "tsconfig.json")]
    );
    const found = candidates.find((candidate) => this.at(candidate));
    return found ? [found] : [];
  }
}

/** An exact key wins, and then the pattern with the longest text before its star. */
function matchPaths(table: JsonObject, specifier: string): string[] {
  const exact = own(table, specifier);
  if (isStringList(exact)) return exact;
  const patterns = Object.keys(table).filter((key) => key.includes("*"))
    .sort((a, b) => b.indexOf("*") - a.indexOf("*"));
  for (const pattern of patterns) {
    const [before, after] = pattern.split("*");
    const targets = table[pattern];
    const fits = specifier.startsWith(before) && specifier.slice(before.length).endsWith(after);
    if (!fits || !isStringList(targets)) continue;
    const middle = specifier.slice(before.length, specifier.length - after.length);
    return targets.map((target) => target.replace("*", () => middle));
  }
  return [];
}

/** As in Deno, the entry of an `npm:` or `jsr:` package also covers the paths beneath it. */
function matchImports(imports: unknown, specifier: string, folder: string): string | undefined {
  const entries = Object.entries(isObject(imports) ? imports : {}).sort(([a], [b]) => b.length - a.length);
  for (const [key, target] of entries) {
    if (typeof target !== "string") continue;
    const prefix = key.endsWith("/") || !/^(npm|jsr):/.test(target) ? key : `${key}/`;
    if (specifier !== key && !(prefix.endsWith("/") && specifier.startsWith(prefix))) continue;
    const mapped = target + specifier.slice(key.length);
    return /^\.{0,2}\//.test(target) ? resolve(folder, mapped) : mapped;
  }
  return undefined;
}
