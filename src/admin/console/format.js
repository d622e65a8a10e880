// Numbers, times and messages as people read them.

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * `userTask` as "User task".
 * @param {string} name
 */
export const words = (name) => capitalised(name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`));

/** @param {unknown} error */
export const cause = (error) => (error instanceof Error ? error.message : String(error));

/**
 * In the reader's zone, year first.
 * @param {string | number} time
 */
export const moment = (time) => new Date(time).toLocaleString("sv");

/** @param {number} millis */
export function duration(millis) {
  /** @type {[number, string][]} */
  const units = [
    [86_400_000, "d"],
    [3_600_000, "h"],
    [60_000, "min"],
    [1000, "s"],
  ];
  const [size, unit] = units.find(([size]) => millis >= 2 * size) ?? [1, "ms"];
  return `${number(Math.round(millis / size))} ${unit}`;
}
