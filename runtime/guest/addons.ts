// Native addons in a process that may not load them. Most packages load theirs on import, and a tool is imported to be
// described before anyone has approved it. So until the tool runs, an addon is a stand-in that does nothing.
import type { GuestConfig } from "../core/frames.ts";
import { messageOf } from "../core/result.ts";
import { adviceForAddon, neededBy, packageIn } from "./refusal.ts";

/** How packages say that their addon did not load. They catch the cause, and seldom pass it on. */
const NO_ADDON = /native (binding|addon|module|build)|bindings file|\.node\b|Could not load the .* module/i;
/** The package that the tool imports is many calls of `require` away. */
const STACK_FRAMES = 100;

/** An error from the latest attempt to load an addon, which has the package in its stack. */
let attempt: Error | undefined;

export function interceptAddons(guestConfig: GuestConfig | undefined): void {
  if (guestConfig?.native) return;
  const load = (module: { exports: unknown }) => {
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = STACK_FRAMES;
    attempt = new Error("The tool may not load a native addon.");
    Error.stackTraceLimit = stackTraceLimit;
    if (guestConfig) throw attempt;
    module.exports = standIn();
  };
  const Module = process.getBuiltinModule("node:module");
  Reflect.get(Module, "_extensions")[".node"] = load;
  Object.assign(process, { dlopen: load });
  if (!guestConfig) replaceFailingModules(Module.prototype);
}

/** Some packages inspect their addon on import, and fail on the stand-in. Such a module becomes a stand-in itself. */
function replaceFailingModules(prototype: object): void {
  const load = Reflect.get(prototype, "load");
  Reflect.set(prototype, "load", function (this: object, file: string) {
    try {
      load.call(this, file);
    } catch (error) {
      if (!attempt) throw error;
      Object.assign(this, { exports: standIn(), loaded: true });
    }
  });
}

/** It can be called, extended and read at any depth. As text it is an empty list, since some addons answer in JSON. */
function standIn(): unknown {
  const fixed: Record<PropertyKey, unknown> = {
    [Symbol.toPrimitive]: () => "[]",
    [Symbol.iterator]: function* () {},
    then: undefined,
  };
  return new Proxy(function () {}, {
    get(target, key) {
      if (Object.hasOwn(target, key)) return Reflect.get(target, key);
      return key in fixed ? fixed[key] : fixed[key] = standIn();
    },
    apply: standIn,
    construct: () => standIn() as object,
  });
}

/** Words a failure for want of an addon. `undefined` if the error is not one. `isLoading` if the import has failed. */
export function describeAddonFailure(
  error: unknown,
  guestConfig: GuestConfig | undefined,
  isLoading: boolean,
): string | undefined {
  const namesAddon = NO_ADDON.test(messageOf(error));
  const name = error instanceof Error ? packageIn([error.stack ?? ""]) : undefined;
  if (attempt && (namesAddon || (isLoading && name))) {
    const refusal = `The sandbox refused to load a native addon${neededBy([attempt])}. ${adviceForAddon(guestConfig)}`;
    return namesAddon ? refusal : `${refusal} The package said: ${messageOf(error)}`;
  }
  if (!namesAddon || !name) return undefined;
  return `The package ${name} did not find a native addon that works here. toolcrib runs no install script, so a ` +
    "package that builds or downloads its addon in one cannot work. Choose one that ships it ready-built. " +
    `It said: ${messageOf(error).split("\n")[0]}`;
}
