/** Each feature of Markdown that a document keeps, and enough of some to pass the end of a line or a page. */
export const SAMPLE = `Opening words.

# Scripts

Zażółć gęślą jaźń. Καλημέρα κόσμε. Съешь ещё булок. **Bold**, *slanted*, ~~struck~~, \`inline()\` and
[a link](https://example.com/a?b=1&c=2). Text stays text: <b>&amp;</b> "quoted" ]]>\\
After a break.

> Quoted words
>
> > Quoted twice

## Lists

- Outer **item** here
  - Inner item
    1. Deep one
    2. Deep two
- Second outer

  Its second paragraph

7. Seventh
8. Eighth

---

## Code

\`\`\`js
if (a < b && c) {
\treturn "код";

}
${"long_".repeat(50)}ENDOFCODE
\`\`\`

## Table

| Name | Amount | Note |
| :-- | --: | :-: |
| [linked](https://example.com/cell) | **1** and 2 | ${"wordy cell ".repeat(25)} |
${Array.from({ length: 60 }, (_, n) => `| row${n}x | ${n * 37} | |`).join("\n")}

## Prose

${"Many words follow one another here. ".repeat(70)} ENDOFPROSE
`;
