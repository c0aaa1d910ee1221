// The entry point of the process that bundles one tool. It reads a request on stdin, and prints the result. esbuild takes
// much memory and never gives it back, so it does not run in the host.
// @ts-types="esbuild-wasm/esm/browser.d.ts"
import { initialize } from "esbuild-wasm/esm/browser.js";
import { writeAll } from "../../core/files/disk.ts";
import { bundleTool } from "./bundler.ts";
import { wasmFile } from "./project.ts";

const request = await new Response(Deno.stdin.readable).json();
await initialize({ wasmModule: new WebAssembly.Module(Deno.readFileSync(wasmFile())), worker: false });
writeAll(Deno.stdout, new TextEncoder().encode(JSON.stringify(await bundleTool(request))));
Deno.exit();
