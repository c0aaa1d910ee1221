// Makes a call for each line of its input, and prints the result after the line's number.
import process from "node:process";
import { createInterface } from "node:readline";
import { createRuntime } from "toolcrib";

let answer;
const crib = await createRuntime({ ...JSON.parse(process.argv[2]), confirm: () => answer });
createInterface({ input: process.stdin }).on("line", async (line) => {
  const call = JSON.parse(line);
  answer = call.answer;
  const result = await crib.call(call.name, call.args, { onLog: ({ message }) => console.log(message) });
  console.log(`result ${call.id}: ${JSON.stringify(result)}`);
});
