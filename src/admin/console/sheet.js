// Shows one of the gateway's diagrams, with zoom.

import { h } from "./dom.js";
import { button, empty } from "./widgets.js";

/** Below this, names cannot be read, so a wide diagram scrolls instead. */
const LEGIBLE = 0.62;
/** The most that a small diagram grows by itself, and the most that the reader can enlarge one. */
const [LARGEST_FIT, LARGEST_ZOOM] = [1.1, 3];
const ZOOM_STEP = 1.25;

/** @typedef {{ createHTML(text: string): string }} Policy */
const { trustedTypes } = /** @type {{ trustedTypes?: { createPolicy(name: string, rules: Policy): Policy } }} */ (
  window
);
/** The gateway has escaped every name in its drawings, and they are the only markup that the console parses. */
const rules = { createHTML: (/** @type {string} */ text) => text };
const policy = trustedTypes?.createPolicy("svg", rules) ?? rules;

/** @param {string | null | undefined} markup */
export function sheet(markup) {
  if (!markup) return empty("No diagram", "The deployed file cannot be read as a model.");
  const svg = new DOMParser().parseFromString(policy.createHTML(markup), "image/svg+xml").documentElement;
  const width = Number(svg.getAttribute("width"));
  const paper = h("div", { className: "paper", tabIndex: 0 }, svg);
  const zoom = (/** @type {number} */ factor) => {
    svg.style.width = `${Math.min(svg.getBoundingClientRect().width * factor, width * LARGEST_ZOOM)}px`;
  };
  svg.style.width = `clamp(${width * LEGIBLE}px, 100%, ${width * LARGEST_FIT}px)`;
  const controls = h(
    "div",
    "zoom",
    button("−", () => zoom(1 / ZOOM_STEP), { ariaLabel: "Zoom out" }),
    button("Fit", () => (svg.style.width = `min(100%, ${width * LARGEST_FIT}px)`)),
    button("+", () => zoom(ZOOM_STEP), { ariaLabel: "Zoom in" }),
  );
  requestAnimationFrame(() => reveal(paper, paper.querySelector("[data-mark=diverging], [data-mark=active]")));
  return h("div", "sheet", paper, controls);
}

/**
 * An element's name, which points the element out on the page's diagram.
 * @param {string} id
 * @param {string | null} [name]
 */
export function pointer(id, name) {
  const point = () => {
    const element = document.querySelector(`[data-element="${CSS.escape(id)}"]`);
    element?.scrollIntoView({ block: "center", inline: "center", behavior: "smooth" });
    element?.animate({ opacity: [1, 0.15, 1] }, { duration: 500, iterations: 3 });
  };
  return button(name || id, point, { className: "plain", title: `Show ${id} on the diagram` });
}

/**
 * Scrolls the paper alone.
 * @param {HTMLElement} paper
 * @param {Element | null} element
 */
function reveal(paper, element) {
  if (!element) return;
  const [frame, box] = [paper.getBoundingClientRect(), element.getBoundingClientRect()];
  paper.scrollBy(
    box.x + box.width / 2 - frame.x - frame.width / 2,
    box.y + box.height / 2 - frame.y - frame.height / 2,
  );
}
