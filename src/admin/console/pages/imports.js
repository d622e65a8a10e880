// How far the latest imports and rollbacks have come.

import { call } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { counted, duration, number } from "../format.js";
import { card, empty, heading, meter, pill, table, time, twoLines } from "../widgets.js";

/** @import { Context, Page, Run } from "../types.js" */

const REFRESH_SECONDS = 2;

const KINDS = { import: "Import", lazy: "Lazy import", history: "History import", rollback: "Rollback" };

/** @param {Context} context @returns {Promise<Page>} */
export async function imports({ keepFresh }) {
  const list = h("div");
  const draw = whenChanged((/** @type {Run[]} */ runs) =>
    fill(
      list,
      runs.length === 0
        ? empty(
            "No imports yet",
            h("code", {}, "flowshift import"),
            " moves running instances from Flowable. Its progress shows here.",
          )
        : table(["Run", "State", "Progress", "#Moved", "#Left behind", "#Longest pause", "Started"], runs.map(row)),
    ),
  );
  await keepFresh(REFRESH_SECONDS, async () => draw(await call("imports")));
  const top = heading(
    "Imports",
    "The latest imports and rollbacks. An instance counts as one with all that it called.",
  );
  return { title: "Imports", content: h("div", {}, top, card(null, list)) };
}

/** @param {Run} run */
function row(run) {
  const { kind, scope, expected, moved, alreadyMoved, left, startedMillis, updatedMillis } = run;
  const done = moved + alreadyMoved + left;
  const took = updatedMillis - startedMillis;
  const ahead = run.state === "running" && expected && done > 0 && expected > done && (took / done) * (expected - done);
  return [
    twoLines(KINDS[kind], scope.join(", ") || "All definitions"),
    state(run),
    twoLines(
      expected
        ? h("span", "gauge", meter((100 * done) / expected, "native"), `${number(done)} of ${number(expected)}`)
        : number(done),
      ahead ? `about ${duration(ahead)} to go` : duration(took),
    ),
    twoLines(number(moved), alreadyMoved > 0 && `${number(alreadyMoved)} before`),
    h("span", left > 0 ? "bad" : "zero", number(left)),
    duration(run.longestPauseMillis),
    time(startedMillis),
  ];
}

/** @param {Run} run */
function state({ state, left, changedOriginals }) {
  const isClean = state === "running" || (state === "finished" && left + changedOriginals === 0);
  const remark =
    (changedOriginals > 0 && `${counted(changedOriginals, "original")} changed on Flowable`) ||
    (state === "lost" && "It stopped reporting. Run it again") ||
    (left > 0 && "Its output says why some stayed");
  return twoLines(pill(isClean ? state : state === "failed" ? "diverging" : "warning", state), remark);
}
