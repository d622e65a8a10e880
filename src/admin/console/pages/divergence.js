// What each engine did where the two parted, side by side.

import { call, url } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { sheet } from "../sheet.js";
import { button, card, facts, heading, identity, link, links, pill, time, titleOf } from "../widgets.js";

/** @import { Context, Example, Page, Sides } from "../types.js" */

/** What the lines of a state begin with, in their order. */
const SUBJECTS = ["path", "task", "timer", "variable", "instance"];

/** @param {Context} context @returns {Promise<Page>} */
export async function divergence({ id, query }) {
  /** @type {Sides} */
  const { definition, element, field, count, examples, diagrams } = await call(
    `${url`definitions/${id}/divergence`}?${query}`,
  );
  const [tabs, shown] = [h("div", "presets"), h("div")];
  function show(/** @type {number} */ chosen) {
    const tab = (/** @type {number} */ index) =>
      button(`Example ${index + 1}`, () => show(index), { ariaPressed: String(index === chosen) });
    fill(tabs, examples.length > 1 && [...examples.keys()].map(tab));
    const example = examples[chosen];
    fill(shown, example && compare(example, diagrams[chosen]));
  }
  show(0);
  const trial = query.get("trial") === "true" && " · with a trial model";
  const about = [link(links.definition(id), titleOf(definition)), ` · ${identity(definition)}`, trial];
  const title = [
    "The engines part at ",
    h("code", {}, element),
    ` over ${field}`,
    pill("diverging", counted(count, "flow")),
  ];
  return { title: `Divergence at ${element}`, content: h("div", {}, heading(title, about, tabs), shown) };
}

/** @param {Example} example @param {[string, string] | null | undefined} diagrams */
function compare({ instance, at, request, flowable, native, diff }, diagrams) {
  const rows = pair(diff);
  /**
   * @param {string} engine
   * @param {string} outcome
   * @param {0 | 1} side
   */
  const column = (engine, outcome, side) =>
    card(
      engine,
      h("p", "outcome", outcome),
      diagrams && sheet(diagrams[side]),
      rows.length > 0 &&
        h(
          "div",
          "state",
          rows.map((row) => {
            const line = row[side];
            return line === undefined ? h("div", "gap") : h(row[0] === row[1] ? "div" : "mark", {}, line);
          }),
        ),
    );
  return [
    h("div", "columns sides", column("Flowable", flowable, 0), column("Native engine", native, 1)),
    card(
      null,
      facts([
        ["Instance", link(links.instance(instance), instance)],
        ["Compared", time(at)],
        ["Last request", request && h("code", {}, request)],
      ]),
    ),
  ];
}

/**
 * A unified diff as rows of Flowable's line and the native one, either of which may be missing.
 * @param {string} diff
 */
function pair(diff) {
  return (diff.match(/(^[-+].*\n)+|^ .*\n/gm) ?? []).flatMap((block) => {
    const lines = block.split("\n").filter(Boolean);
    // Within a changed block, a variable stands opposite a variable.
    const rank = (/** @type {string} */ line) => SUBJECTS.findIndex((subject) => line.startsWith(subject, 2));
    return [
      ...Map.groupBy(
        lines.sort((a, b) => rank(a) - rank(b)),
        rank,
      ).values(),
    ].flatMap((group) => {
      const without = (/** @type {string} */ sign) =>
        group.filter((line) => line[0] !== sign).map((line) => line.slice(2));
      const [flowable, native] = [without("+"), without("-")];
      return Array.from({ length: Math.max(flowable.length, native.length) }, (_, at) => [flowable[at], native[at]]);
    });
  });
}
