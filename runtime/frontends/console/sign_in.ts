import { LIMITS } from "../../core/limits.ts";
import { sha256 } from "../../core/sha256.ts";

/**
 * The sign-in code and the tokens. They exist only in this process's memory, so no file grants anything. Their hashes
 * are what is compared, so the time that a comparison takes tells nothing.
 */
export class SignIn {
  #code?: { hash: string; expires: number };
  readonly #tokens = new Set<string>();

  constructor(private readonly now: () => number = Date.now) {}

  /** It takes the place of any earlier code. */
  newCode(): string {
    const code = randomSecret();
    this.#code = { hash: sha256(code), expires: this.now() + LIMITS.signInMs };
    return code;
  }

  /** Spends the code and gives a token, if it is the right one. */
  exchange(code: string): string | undefined {
    if (this.#code?.hash !== sha256(code) || this.#code.expires <= this.now()) return undefined;
    this.#code = undefined;
    const token = randomSecret();
    this.#tokens.add(sha256(token));
    return token;
  }

  accepts(token: string): boolean {
    return this.#tokens.has(sha256(token));
  }

  end(token: string): void {
    this.#tokens.delete(sha256(token));
  }
}

function randomSecret(): string {
  return crypto.getRandomValues(new Uint8Array(24)).toBase64({ alphabet: "base64url" });
}
