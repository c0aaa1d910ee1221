// The entry point of the thread that bundles. esbuild takes much memory, and gives it back only when its thread ends.
// @ts-types="esbuild-wasm/esm/browser.d.ts"
import { initialize } from "esbuild-wasm/esm/browser.js";
import { bundleTool } from "./bundler.ts";
import type { BundleRequest } from "./project.ts";

const thread = self as unknown as Worker;
let ready: Promise<void> | undefined;

thread.onmessage = async ({ data }: MessageEvent<{ request: BundleRequest; wasmFile: string }>) => {
  await (ready ??= initialize({ wasmModule: new WebAssembly.Module(Deno.readFileSync(data.wasmFile)), worker: false }));
  thread.postMessage(await bundleTool(data.request));
};
