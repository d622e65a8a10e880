// The overview's table, and the order of its rows.

import { dial } from "../dial.js";
import { h } from "../dom.js";
import { capitalised, number } from "../format.js";
import { identity, link, links, meter, stepPills, table, titleOf, twoLines } from "../widgets.js";

/** @import { Census, Standing, Status } from "../types.js" */

const EVIDENCE = ["#Matched", "#Diverged", "#Unverified", "Coverage"];
const ENGINES = ["#Flowable", "#Native"];

/**
 * @param {Standing[]} definitions
 * @param {Census | undefined} census
 * @param {Status} status
 * @param {() => void} onChanged
 */
export function definitionTable(definitions, census, status, onChanged) {
  const rows = definitions.map((definition) => row(definition, census, status, onChanged));
  if (!status.flowableVersion) {
    const nativeOnly = rows.map((cells) => [cells[0], cells[1], cells.at(-2)]);
    return table(["Definition", "Step", "#Running"], nativeOnly);
  }
  return table(["Definition", "Step", ...EVIDENCE, ...ENGINES, "Native starts"], rows, [
    ["", 2],
    ["Flows in the shadow", EVIDENCE.length],
    ["Running on", ENGINES.length],
    ["", 1],
  ]);
}

/**
 * @param {Standing} definition
 * @param {Census | undefined} census
 * @param {Status} status
 * @param {() => void} onChanged
 */
function row(definition, census, status, onChanged) {
  const { id, evidence } = definition;
  const counts = census?.definitions[id];
  /** @param {number | null | undefined} value @param {string} [tone] */
  const figure = (value, tone = "") =>
    h("span", value ? tone : "zero", typeof value === "number" ? number(value) : "–");
  /** @param {number | null | undefined} value */
  const pending = (value) => (counts ? figure(value) : h("span", "zero", "…"));
  const flows = evidence?.flows;
  const reason = whyHere(definition);
  return [
    twoLines(link(links.definition(id), titleOf(definition)), identity(definition)),
    [stepPills(definition), reason && h("div", { className: "second reason", title: reason }, reason)],
    figure(flows?.matched),
    figure(flows?.diverged, "bad"),
    figure(flows?.unverified),
    evidence?.coverage ? h("span", "gauge", meter(evidence.coverage, "ready"), `${evidence.coverage}%`) : figure(null),
    pending(counts?.flowable),
    pending(counts?.native),
    dial(definition, status, onChanged),
  ];
}

/**
 * The first sentence of the first thing that it lacks.
 * @param {Standing} definition
 */
function whyHere({ key, evidence, route, version }) {
  if (route && route.percent > 0 && !route.applies)
    return `v${version} starts on Flowable despite the ${route.percent}%`;
  if (route?.standIn) return "A JSON flow is the native side";
  if (evidence?.verdict === "not-enough-evidence" && evidence.coverage === 0) return "Nothing has matched yet";
  const reason = evidence?.missing[0]
    ?.replace(`${key} cannot run natively: `, "")
    .replace(/^line [^:]*: /, "")
    .split(". ")[0];
  return reason && capitalised(reason);
}

const collator = new Intl.Collator("en", { numeric: true });

/**
 * What needs a decision comes first, and what has had no traffic last.
 * @param {Standing} a
 * @param {Standing} b
 */
export function byUrgency(a, b) {
  const rank = (/** @type {Standing} */ { step, evidence }) =>
    [
      evidence?.verdict === "diverging",
      step === "split",
      step === "ready",
      step === "native",
      step === "shadowing" && Boolean(evidence?.coverage),
      step === "blocked",
      true,
    ].indexOf(true);
  return rank(a) - rank(b) || collator.compare(titleOf(a), titleOf(b));
}
