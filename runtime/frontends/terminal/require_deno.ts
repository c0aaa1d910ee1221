// A program imports this first, so that it runs before any module that needs a recent Deno.
import { denoVersionFault } from "../../core/deno_version.ts";

const fault = denoVersionFault();
if (fault) {
  console.error(fault);
  Deno.exit(2);
}
