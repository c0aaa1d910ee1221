// The library imports this first, so that it runs before any module that needs a recent Deno.
import { denoVersionFault } from "../../core/deno_version.ts";

const fault = denoVersionFault();
if (fault) throw new Error(fault);
