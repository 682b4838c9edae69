// Figures as people read them, and sums.

const WHOLE = new Intl.NumberFormat("en-US");

/** @param {number | null} number */
export function count(number) {
  return number === null ? "–" : WHOLE.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number | null} milliseconds */
export function duration(milliseconds) {
  if (milliseconds === null) return "–";
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds >= 10 ? 1 : 2)} ms`;
}

/**
 * @param {number} delta
 * @param {(number: number) => string} show
 */
export function signed(delta, show) {
  return `${delta < 0 ? "−" : "+"}${show(Math.abs(delta))}`;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function largest(items, measure) {
  return items.reduce((most, item) => Math.max(most, measure(item)), 0);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function mostFirst(items, measure) {
  return items.toSorted((a, b) => measure(b) - measure(a));
}

/**
 * An item may be under several keys, or none.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => (string | null)[]} keys
 */
export function indexBy(items, keys) {
  /** @type {Map<string, T[]>} */
  const index = new Map();
  for (const item of items) {
    for (const key of keys(item)) {
      if (key !== null && !index.get(key)?.push(item)) index.set(key, [item]);
    }
  }
  return index;
}
