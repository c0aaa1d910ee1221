import { FRONT_ENDS, keepsContract } from "../support/contract.ts";
import { PATHS, start } from "./build.ts";

const COPIES = {
  // This bash comes without cp and cat.
  bash: { command: 'read -r line < new/b.txt && echo "$line" > c.txt && echo "$(< c.txt)"', prints: "é\n" },
  PowerShell: { command: "cp new/b.txt c.txt && cat c.txt", prints: "é\r\n" },
};

const RUNS = [
  ["the command line", "bash"],
  ["the REPL", "bash"],
  ["MCP 2025", "PowerShell"],
  ["MCP 2026", "bash"],
  ["MCP 2026 over HTTP", "bash"],
];

for (const [name, shell] of RUNS) {
  const open = (s, policy) => {
    s.env.PATH = PATHS[shell];
    return FRONT_ENDS[name](s, policy);
  };
  Deno.test(`${name} keeps the contract, with ${shell}`, (t) => keepsContract(t, open, { start, copy: COPIES[shell] }));
}
