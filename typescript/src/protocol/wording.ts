/** Advice that several errors give, such as what a misspelt name may have meant. */

export const REPAIR_ADVICE = "history.repair() or Python's `mmsp migrate --repair` mends this";

/** The compiler sees only the options that are written in place, and a misspelt one must not be ignored. */
export function checkNames(options: object, known: string[]): void {
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) throw new TypeError(`\`${stray}\` is not an option${suggestion(stray, known)}`);
}

/** The end of a sentence about a name that is not among the known ones. */
export function suggestion(name: string, known: Iterable<string>): string {
  const names = [...known];
  const [nearest] = names
    .map((candidate) => ({ candidate, edits: distance(name.slice(0, 100), candidate) }))
    .filter(({ edits }) => edits <= Math.max(2, name.length / 3))
    .sort((a, b) => a.edits - b.edits);
  if (nearest) return `; did you mean \`${nearest.candidate}\`?`;
  return names.length && names.length <= 24 ? `; use one of ${names.map((each) => `\`${each}\``).join(", ")}` : "";
}

/** Levenshtein's distance. */
function distance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let row = 0; row < from.length; row++) {
    const costs = [row + 1];
    for (let column = 0; column < to.length; column++) {
      const replaced = (above[column] as number) + Number(from[row] !== to[column]);
      costs.push(Math.min(replaced, (above[column + 1] as number) + 1, (costs[column] as number) + 1));
    }
    above = costs;
  }
  return above[to.length] as number;
}
