import { createHash } from "node:crypto";
import { join } from "node:path";
import { own } from "../core/json.ts";
import { IS_WINDOWS } from "../core/platform.ts";
import { ConfigError, messageOf } from "../core/result.ts";
import { runDeno } from "../sandbox/run_deno.ts";

/** A platform to build for. */
export interface Target {
  /** As `--target` takes it, such as `macos-arm64`. */
  name: string;
  /** As npm names them. */
  os: "linux" | "darwin" | "win32";
  cpu: "x64" | "arm64";
  /** As `deno compile` names it. */
  triple: string;
}

/** The Deno that a build with `--target` carries. */
export const PINNED_DENO = "2.9.6";

/** The SHA-256 of that Deno's executable, for each target. */
const DIGESTS: Record<string, string> = {
  "linux-x64": "bceb5b6a6239b0b010418406d8c77a508f67cf4337d94288f1c19fe71304aab0",
  "linux-arm64": "d08d392418df53f4e6e88a08909c0e1bccbf9adcead7232df72b6ad6075ec416",
  "macos-x64": "ec9fbd8e8f5f6ca5ceb0ebe4a564636f2c698bf60e3187460ded400cc0147fd5",
  "macos-arm64": "b3ac3bd206e48c26026cadd80c1367e96c149f9c66130952382a642b09fa8a71",
  "windows-x64": "2ff9493dfa356be2975f477025ea770088e9e9cb2c83d983236d13561b96b7a6",
  "windows-arm64": "7259fbfaf9fb0d83551b7f85b38b3dc4d7c2c63cf05427b042fbf63bdcb6f778",
};

const SYSTEMS = [
  ["linux", "linux", "unknown-linux-gnu"],
  ["macos", "darwin", "apple-darwin"],
  ["windows", "win32", "pc-windows-msvc"],
] as const;
const PROCESSORS = [["x64", "x86_64"], ["arm64", "aarch64"]] as const;

export const TARGETS: Target[] = SYSTEMS.flatMap(([system, os, vendor]) =>
  PROCESSORS.map(([cpu, arch]) => ({ name: `${system}-${cpu}`, os, cpu, triple: `${arch}-${vendor}` }))
);

export function targetNamed(name: string): Target {
  const target = TARGETS.find((one) => one.name === name);
  if (target) return target;
  throw new ConfigError(`--target is one of ${TARGETS.map((one) => one.name).join(", ")}, and not "${name}".`);
}

/** Whether a build for `target` is one for the platform that makes it, as it is with no target. */
export function isThisPlatform(target: Target | undefined): boolean {
  return target === undefined || target.triple === Deno.build.target;
}

export function isForWindows(target: Target | undefined): boolean {
  return target ? target.os === "win32" : IS_WINDOWS;
}

export function denoFileFor(target: Target | undefined): string {
  return isForWindows(target) ? "deno.exe" : "deno";
}

/** The npm package in which Deno's makers publish its executable. */
export function denoPackageFor({ os, cpu }: Target): string {
  return `@deno/${os}-${cpu}${os === "linux" ? "-glibc" : ""}`;
}

/** Gives the path of the pinned Deno for `target`, in Deno's cache. It is checked at every build, cached or not. */
export async function fetchDeno(target: Target, scratch: string): Promise<string> {
  const folder = await fetchPackage(`${denoPackageFor(target)}@${PINNED_DENO}`, scratch);
  const file = join(folder, denoFileFor(target));
  const digest = createHash("sha256").update(Deno.readFileSync(file)).digest("hex");
  if (digest === own(DIGESTS, target.name)) return file;
  throw new ConfigError(
    `${file} is not the pinned Deno ${PINNED_DENO} for ${target.name}: its SHA-256 is ${digest}. Nothing was built. Remove its folder to download it again.`,
  );
}

/** Fetches the npm package `NAME@VERSION`, whichever platform it is for, and gives its folder. No script is run. */
export async function fetchPackage(id: string, scratch: string, lock?: string): Promise<string> {
  const args = ["info", "--json", "--no-config", lock ? `--lock=${lock}` : "--no-lock", `npm:${id}`];
  const json = await runDeno(Deno.execPath(), scratch, args, Infinity).catch((error) => {
    throw new ConfigError(`${id} could not be fetched from npm: ${messageOf(error)}`);
  });
  const { modules: [{ npmPackage, error }], npmPackages } = JSON.parse(json);
  if (error) throw new ConfigError(`${id} could not be fetched from npm: ${error}`);
  return npmPackages[npmPackage].localPath;
}

/** The name of the target that an executable runs on, read from its ELF, Mach-O or PE header. */
export function targetOfProgram(bytes: Uint8Array): string | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const word = (at: number) => at + 4 <= bytes.length ? view.getUint32(at, true) : 0;
  const half = (at: number) => word(at) & 0xffff;
  const named = (system: string, processor: number, [x64, arm64]: number[]) =>
    ({ [x64]: `${system}-x64`, [arm64]: `${system}-arm64` })[processor];
  if (word(0) === 0x464c457f) return named("linux", half(18), [62, 183]);
  if (word(0) === 0xfeedfacf) return named("macos", word(4), [0x1000007, 0x100000c]);
  if (half(0) === 0x5a4d) return named("windows", half(word(60) + 4), [0x8664, 0xaa64]);
}
