// Builds pages from elements and text. Nothing here reads a string as HTML.

/** @import { Child } from "./types.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} [properties] or just its classes
 * @param {...Child} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, children);
}

/**
 * Replaces what an element holds. The keyboard's focus stays on the control that takes the old one's place.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? identify(document.activeElement) : null;
  parent.replaceChildren(...flatten(children));
  if (focused !== null) {
    const controls = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("a, button"));
    [...controls].find((control) => identify(control) === focused)?.focus();
  }
  return parent;
}

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  return Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];
}

/** @param {Element | null} control */
function identify(control) {
  return control && (control.getAttribute("href") ?? control.getAttribute("name") ?? control.textContent);
}

/**
 * A function that draws a value, unless it drew the same one last time.
 * @template T
 * @param {(value: T) => void} draw
 */
export function whenChanged(draw) {
  let shown = "";
  return (/** @type {T} */ value) => {
    const text = JSON.stringify(value);
    if (text !== shown) draw(value);
    shown = text;
  };
}

/** @param {string} selector */
export function required(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}
