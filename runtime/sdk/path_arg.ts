import * as z from "npm:zod@4.6.7";
import { PATH_FORMAT } from "../core/manifest.ts";

/**
 * A string that names a path in the workspace. The gate refuses one that points outside or at a protected file, and
 * hands the policy and the tool the same normal form: relative, with `/`, and `.` for the workspace itself.
 */
export function pathArg(): z.ZodString {
  return z.string().meta({ format: PATH_FORMAT });
}
