import { defineTool, ToolError, z } from "toolcrib";

export default defineTool({
  description: "Get the current date and time.",
  classification: "READ",
  category: "read_only",
  inputSchema: z.strictObject({
    timeZone: z.string().optional().describe('An IANA name such as "Europe/Paris". Default: the user\'s'),
  }),
  outputSchema: z.object({ iso: z.string(), local: z.string(), weekday: z.string(), timeZone: z.string() }),
  annotations: { idempotent: false },
  execute({ timeZone = Temporal.Now.timeZoneId() }) {
    const now = nowIn(timeZone);
    return {
      iso: now.toInstant().toString({ smallestUnit: "millisecond" }),
      local: now.toString({ smallestUnit: "second", timeZoneName: "never" }),
      weekday: ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"][now.dayOfWeek - 1],
      timeZone: now.timeZoneId,
    };
  },
});

function nowIn(timeZone: string): Temporal.ZonedDateTime {
  try {
    return Temporal.Now.zonedDateTimeISO(timeZone);
  } catch {
    throw new ToolError(
      `${JSON.stringify(timeZone)} is not a time zone. Give one such as "Europe/Paris".`,
      "INVALID_INPUT",
    );
  }
}
