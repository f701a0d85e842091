import type { Usage } from '../notebook/record';

function amount(value: unknown): number {
  return typeof value === 'number' ? value : 0;
}

/** Tokens and cost. A sum that leaves out unknown prices says so with a plus. */
export function describeUsage(usages: (Usage | undefined)[]): string {
  let [tokens, cost, unpriced] = [0, 0, false];
  for (const usage of usages) {
    const used = amount(usage?.input_tokens) + amount(usage?.output_tokens);
    tokens += used;
    cost += amount(usage?.cost);
    unpriced ||= used > 0 && typeof usage?.cost !== 'number';
  }
  if (!tokens) {
    return '';
  }
  const count = tokens.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 });
  const dollars = `$${cost.toFixed(cost && cost < 0.1 ? 4 : 2)}${unpriced ? '+' : ''}`;
  return `${count} tokens · ${unpriced && !cost ? 'price unknown' : dollars}`;
}
