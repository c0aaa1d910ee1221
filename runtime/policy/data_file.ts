import { messageOf } from "../core/result.ts";
import { policyText } from "./file_text.ts";
import type { Shape } from "./shape.ts";
import { yamlSource } from "./yaml_source.ts";

/** Reads another YAML or JSON file as a policy is read. An error gives the line, and leaves the file's name to the caller. */
export async function readDataFile<T>(file: string, noun: string, shape: Shape<T>): Promise<T> {
  try {
    return shape(yamlSource(await policyText(file), file));
  } catch (error) {
    const message = messageOf(error).replace(`${file}:`, "").replace(/^(\d+):/, "Line $1:").trim();
    throw new Error(message.replace(/\b(The|the|a) policy\b(?!')/g, `$1 ${noun}`));
  }
}
