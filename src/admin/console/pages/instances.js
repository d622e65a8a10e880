// Finds instances on both engines.

import { call, url } from "../api.js";
import { h } from "../dom.js";
import { card, empty, failure, heading, link, links, pill, table, time, twoLines } from "../widgets.js";

/** @import { Context, Found, Instance, Page } from "../types.js" */

/** @param {Context} context @returns {Promise<Page>} */
export async function instances({ query }) {
  const text = query.get("text")?.trim() ?? "";
  /** @type {Found} */
  const { instances, hasMore, errors } = await call(`instances?${query}`);
  const input = h("input", {
    type: "search",
    placeholder: "Instance id or business key",
    ariaLabel: "Search",
    value: text,
    autofocus: true,
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const address = url`#/instances?text=${input.value}`;
    if (location.hash === address) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.assign(address);
  };

  const started = (/** @type {Instance} */ instance) => Date.parse(instance.startTime ?? "") || 0;
  const rows = instances
    .sort((a, b) => started(b) - started(a))
    .map((instance) => [
      twoLines(
        link(links.instance(instance.id), instance.businessKey || instance.id),
        instance.businessKey && instance.id,
      ),
      definitionLink(instance),
      enginePill(instance),
      statePill(instance),
      time(instance.startTime),
    ]);
  const nothing = text
    ? empty("No instance found", "An id or a business key has to match exactly.")
    : empty("No running instances", "Search by id or business key to find a finished one.");
  const browsing = query.has("definition") ? "Running instances of one version" : "The newest running instances";
  return {
    title: "Instances",
    content: h(
      "div",
      {},
      heading("Instances", `${text ? "Running and finished instances" : browsing}, on every engine.`),
      errors.map((error) => failure(`this list is incomplete: ${error}`)),
      card(
        null,
        h("form", { className: "toolbar", role: "search", onsubmit }, input, h("button", {}, "Search")),
        rows.length > 0
          ? table(["Instance", "Definition", "Engine", "State", "Started"], rows)
          : errors.length === 0 && nothing,
        hasMore && h("div", "pager second", "There are more. Search for one by its id or business key."),
      ),
    ),
  };
}

/** @param {Instance} instance */
export function definitionLink({ processDefinitionId: id, processDefinitionName: name }) {
  return link(links.definition(id), name || id.split(":")[0]);
}

/** @param {Instance} instance */
export const enginePill = ({ engine }) => pill(engine);

/** @param {Instance} instance */
export function statePill({ endTime, deleteReason, suspended }) {
  if (endTime) return deleteReason ? pill("warning", "ended early") : pill("finished");
  return suspended ? pill("warning", "suspended") : pill("running");
}
