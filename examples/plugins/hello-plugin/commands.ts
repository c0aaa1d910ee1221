export function hello([name = "world"]: string[]): string {
  return `Hello, ${name}!`;
}
