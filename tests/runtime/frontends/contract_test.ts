import { FRONT_ENDS, keepsContract } from "../../support/contract.ts";

for (const [name, open] of Object.entries(FRONT_ENDS)) {
  Deno.test(`${name} keeps the contract`, (t) => keepsContract(t, open));
}
