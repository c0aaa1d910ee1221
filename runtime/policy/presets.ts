import cautious from "../../policies/cautious.json" with { type: "json" };
import editMode from "../../policies/edit_mode.json" with { type: "json" };
import readOnly from "../../policies/read_only.json" with { type: "json" };
import yolo from "../../policies/yolo.json" with { type: "json" };
import type { Classification } from "../core/manifest.ts";
import type { Permission } from "./policy.ts";
import { spelled } from "./spelling.ts";

export const PRESET_NAMES = ["read_only", "cautious", "edit_mode", "yolo"] as const;

export type PresetName = typeof PRESET_NAMES[number];

/** In force when no policy is given, and the base of `custom`. */
export const DEFAULT_PRESET: PresetName = "cautious";

// A JSON module types its strings as `string`. The tests load each of these files as a policy, which checks them.
export const PRESETS = {
  read_only: readOnly.classifications,
  cautious: cautious.classifications,
  edit_mode: editMode.classifications,
  yolo: yolo.classifications,
} as Record<PresetName, Record<Classification, Permission>>;

export function isPresetName(text: string): boolean {
  return spelled(text, PRESET_NAMES) !== undefined;
}
