// Reads a few of Obsidian's settings for a tool. `.obsidian` also holds plugins' tokens, so no tool may read it itself.
import { join } from "node:path";
import type { Call } from "../../calls/call.ts";
import { requireCapability } from "../../calls/services.ts";
import { targetInfoAt } from "../../core/files/disk.ts";
import { charsetOfJson, decodeText } from "../../core/files/encoding.ts";
import type { VaultSettings } from "../../core/frames.ts";
import { isObject, type JsonObject, own } from "../../core/json.ts";
import { type CallResult, ToolError } from "../../core/result.ts";

const LARGEST_FILE = 2 ** 20;
const LONGEST_VALUE = 1000;

const SECTIONS: { [Section in keyof VaultSettings]: (vault: string | undefined) => VaultSettings[Section] } = {
  files(vault) {
    const file = new SettingsFile(vault, "app.json");
    // A tool has no current note, so "current" means the root, as it does in Obsidian when no note is open.
    const location = file.choice("newFileLocation", ["root", "current", "folder"]);
    return {
      newNoteFolder: location === "folder" ? file.path("newFileFolderPath") : "",
      trash: vault === undefined ? "none" : file.choice("trashOption", ["system", "local", "none"]),
    };
  },
  dailyNotes(vault) {
    const file = new SettingsFile(vault, "daily-notes.json");
    // Without a folder of their own, daily notes go where other new notes go.
    const folder = file.text("folder") ? file.path("folder") : SECTIONS.files(vault).newNoteFolder;
    return { folder, format: file.text("format") || "YYYY-MM-DD", template: file.path("template") };
  },
  templates(vault) {
    const file = new SettingsFile(vault, "templates.json");
    return {
      folder: file.path("folder"),
      dateFormat: file.text("dateFormat") || "YYYY-MM-DD",
      timeFormat: file.text("timeFormat") || "HH:mm",
    };
  },
};

export function vaultSettings(call: Call, { section }: JsonObject): CallResult {
  requireCapability(call, "vaultSettings");
  if (call.spec.grants.access === "none") {
    throw new ToolError(
      `${call.subject.name} needs permissions.workspace to read the vault's settings.`,
      "NOT_PERMITTED",
    );
  }
  const read = own<(vault: string | undefined) => unknown>(SECTIONS, String(section));
  if (!read) {
    throw new ToolError(`ctx.vaultSettings takes one of: ${Object.keys(SECTIONS).join(", ")}.`, "INVALID_INPUT");
  }
  return { success: true, data: read(call.context.isVault() ? call.context.workspace.path : undefined) };
}

/** One file in `.obsidian`. A missing one has no values. Errors quote nothing from it. */
class SettingsFile {
  readonly #values: JsonObject;

  constructor(vault: string | undefined, private readonly name: string) {
    this.#values = vault === undefined ? {} : this.#read(join(vault, ".obsidian", name));
  }

  /** It is "" if the setting is absent. */
  text(key: string): string {
    const value = this.#values[key] ?? "";
    if (typeof value === "string" && value.length <= LONGEST_VALUE) return value.trim();
    throw this.#fault(`"${key}" must be text of at most ${LONGEST_VALUE} characters`);
  }

  /** Obsidian takes either slash, and ignores one at the start or the end. */
  path(key: string): string {
    const names = this.text(key).split(/[\\/]/).filter((name) => name !== "" && name !== ".");
    if (names.includes("..")) throw this.#fault(`"${key}" must be a path in the vault, without ".."`);
    return names.join("/");
  }

  /** The first of `choices` is the default. */
  choice<const Choice extends string>(key: string, choices: Choice[]): Choice {
    const value = this.text(key) || choices[0];
    const choice = choices.find((one) => one === value);
    if (choice) return choice;
    throw this.#fault(`"${key}" must be one of: ${choices.join(", ")}`);
  }

  #read(path: string): JsonObject {
    const info = targetInfoAt(path);
    if (!info) return {};
    if (!info.isFile || info.size > LARGEST_FILE) throw this.#fault("it must be a file of at most 1 MB");
    let values: unknown;
    try {
      const bytes = Deno.readFileSync(path);
      values = JSON.parse(decodeText(bytes, { charset: charsetOfJson(bytes), fatal: true }).trim() || "{}");
    } catch (error) {
      if (error instanceof Deno.errors.PermissionDenied) throw this.#fault("it cannot be read");
      throw this.#fault(error instanceof SyntaxError ? "it is not valid JSON" : "it is not UTF-8 text");
    }
    if (isObject(values)) return values;
    throw this.#fault("it must hold a JSON object");
  }

  #fault(problem: string): ToolError {
    const advice = "No tool can change it, so the user must correct it.";
    return new ToolError(`The vault's .obsidian/${this.name} cannot be used: ${problem}. ${advice}`, "INVALID_INPUT");
  }
}
