// One version of a definition: its diagram, and all that speaks for or against moving it.

import { call, url } from "../api.js";
import { dial } from "../dial.js";
import { fill, h, whenChanged } from "../dom.js";
import { capitalised, counted, moment, number } from "../format.js";
import { pointer, sheet } from "../sheet.js";
import {
  card,
  facts,
  findingPill,
  heading,
  identity,
  link,
  links,
  notice,
  prose,
  stepPills,
  table,
  titleOf,
  twoLines,
  worstFirst,
} from "../widgets.js";

/** @import { Census, Context, Detail, Page, Report, Running } from "../types.js" */

const REFRESH_SECONDS = 15;

/** @param {Context} context @returns {Promise<Page>} */
export async function definition({ id, status, keepFresh, background }) {
  const [top, figure, below, counts] = [h("div"), h("div"), h("div"), h("div")];
  let title = "";
  // Drawn apart, so that new counts do not undo the reader's zoom.
  const drawDiagram = whenChanged((/** @type {string | null} */ diagram) => fill(figure, sheet(diagram)));
  const draw = whenChanged((/** @type {Detail} */ detail) => {
    title = titleOf(detail);
    const isLatest = detail.versions.at(-1)?.[0] === id;
    const edit =
      !detail.isFlow && h("a", { className: "button", href: url`designer#/?definition=${id}` }, "Open in designer");
    const control = isLatest && dial(detail, status, () => background(refresh));
    fill(
      top,
      heading(
        [title, stepPills(detail)],
        identity(detail),
        versionPicker(detail),
        edit,
        control && h("label", "actions", h("span", "second", "Native starts"), control),
      ),
      caveats(detail, isLatest),
    );
    drawDiagram(detail.diagram);
    const left = [divergences(id, detail.report), obstacles(detail), findings(detail)];
    const right = [
      detail.report && evidence(detail.report, detail.remarks),
      card("Running instances, of all versions", counts),
    ];
    fill(
      below,
      h("div", "columns", left.some(Boolean) && h("div", {}, left), h("div", {}, right)),
      trial(id, detail.trial),
    );
  });
  async function count() {
    /** @type {Census} */
    const census = await call("census", { definitions: [id] });
    fill(counts, running(id, census.definitions[id], census.flowableError));
  }
  async function refresh() {
    draw(await call(url`definitions/${id}`));
    background(count);
  }
  await keepFresh(REFRESH_SECONDS, refresh);
  return { title, content: h("div", {}, top, card(null, figure), below) };
}

/** @param {Detail} detail */
function versionPicker({ id, versions }) {
  if (versions.length < 2) return null;
  const options = versions.map(([value, version]) =>
    h("option", { value, selected: value === id }, `Version ${version}`),
  );
  const picker = h("select", { ariaLabel: "Version" }, options.reverse());
  picker.onchange = () => location.assign(links.definition(picker.value));
  return picker;
}

/** @param {Detail} detail @param {boolean} isLatest */
function caveats({ route, versions }, isLatest) {
  const latest = versions.at(-1);
  if (!isLatest && latest)
    return notice("info", "Starts by key go to ", link(links.definition(latest[0]), `version ${latest[1]}`), ".");
  if (route?.standIn)
    return notice("info", link(links.definition(route.standIn), "A JSON flow"), " is the native side of this key.");
  if (!route || route.applies || route.percent === 0) return null;
  const set = `The share was set to ${route.percent}% on ${moment(route.changed)}`;
  return notice("warning", `${set}, but this version starts on Flowable until it is ready.`);
}

/** @param {string} id @param {Report | null} report */
function divergences(id, report) {
  if (!report?.divergences.length) return null;
  const rows = report.divergences
    .toSorted((a, b) => b.count - a.count)
    .map(({ element, field, count }) => {
      const page = url`./#/definitions/${id}/divergence?element=${element}&field=${field}&trial=${report.trial !== null}`;
      return [pointer(element), field, number(count), link(page, "Compare")];
    });
  return card("Divergences", table(["The engines part at", "Over", "#Flows", "#"], rows));
}

/** @param {Detail} detail */
function obstacles({ evidence, key }) {
  // The findings say the same with their lines.
  const reasons = evidence?.missing.filter((reason) => !reason.startsWith(`${key} cannot run natively: `)) ?? [];
  const title = evidence?.verdict === "blocked" ? "What keeps it on Flowable" : "Before it is ready";
  return (
    reasons.length > 0 &&
    card(
      title,
      h(
        "ul",
        {},
        reasons.map((reason) => h("li", {}, prose(reason))),
      ),
    )
  );
}

/** @param {Detail} detail */
function findings({ findings }) {
  const rows = worstFirst(findings).map((finding) => {
    const { element, line, message, code } = finding;
    return [
      findingPill(finding),
      twoLines(capitalised(message), element && [pointer(element), " · "], `line ${line} · ${code}`),
    ];
  });
  return rows.length > 0 && card("Findings", table(["Kind", "What and where"], rows));
}

/** @param {Report} report @param {[string, string][]} remarks */
function evidence({ flows, transitions, reads, coverage, notSampled }, remarks) {
  const rows = Object.entries({ Flows: flows, Transitions: transitions, Reads: reads }).map(([what, tally]) => [
    what,
    number(tally.matched),
    h("span", tally.diverged > 0 ? "bad" : "", number(tally.diverged)),
    number(tally.unverified),
  ]);
  return card(
    "Evidence",
    table(["", "#Matched", "#Diverged", "#Unverified"], rows),
    facts([
      ["Coverage", `${coverage.seen} of ${coverage.total} elements and sequence flows`],
      ["Not sampled", notSampled > 0 && counted(notSampled, "flow")],
      // The diagram shows these.
      ...remarks.filter(([label]) => label !== "Never seen to match"),
    ]),
  );
}

/**
 * @param {string} id
 * @param {Running | undefined} counts
 * @param {string | null} error
 */
function running(id, counts, error) {
  return facts([
    ["On Flowable", error ?? (typeof counts?.flowable === "number" && number(counts.flowable))],
    ["Native", counts && number(counts.native)],
    ["This version", link(url`./#/instances?definition=${id}`, "Show its instances")],
  ]);
}

/** @param {string} id @param {Report | null} report */
function trial(id, report) {
  return (
    report && [
      heading(
        `Trial: ${report.trial}`,
        "This gateway's twins run that model in place of the deployed one. It counts towards no verdict.",
      ),
      card(null, sheet(report.diagram)),
      h("div", "columns", divergences(id, report), evidence(report, [])),
    ]
  );
}
