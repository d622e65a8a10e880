// One instance: where its tokens are, its variables and its trail.

import { call, url } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { duration, words } from "../format.js";
import { pointer, sheet } from "../sheet.js";
import { card, facts, heading, link, links, notice, table, time, twoLines } from "../widgets.js";
import { definitionLink, enginePill, statePill } from "./instances.js";

/** @import { Child, Context, InstanceView, Page } from "../types.js" */

const REFRESH_SECONDS = 15;

/** @param {Context} context @returns {Promise<Page>} */
export async function instance({ id, keepFresh }) {
  const content = h("div");
  let title = id;
  const draw = whenChanged((/** @type {InstanceView} */ view) => {
    title = view.businessKey || view.id;
    fill(
      content,
      heading([title, h("span", "pills", enginePill(view), statePill(view))], definitionLink(view)),
      view.id !== id && notice("info", `A rollback gave ${id} back to Flowable under a new id.`),
      view.cutShort.map((list) => notice("info", `Only the last 1,000 rows of the ${list} are shown.`)),
      card(null, sheet(view.diagram)),
      h(
        "div",
        "columns",
        h("div", {}, !view.endTime && tokens(view), trail(view)),
        h("div", {}, variables(view), details(view)),
      ),
    );
  });
  await keepFresh(REFRESH_SECONDS, async () => draw(await call(url`instances/${id}`)));
  return { title, content };
}

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {Child[][]} rows
 * @param {string} otherwise
 */
function listing(title, headings, rows, otherwise) {
  return card(title, rows.length > 0 ? table(headings, rows) : h("p", "second", otherwise));
}

/** @param {InstanceView} view */
function tokens({ tokens, tasks }) {
  const rows = tokens.map(({ id, activityId, name, kind }) => {
    const task = tasks.find(({ executionId }) => executionId === id);
    const assignee = task && (task.assignee ?? h("span", "second", "Unassigned"));
    return [
      twoLines(pointer(activityId, task?.name ?? name), kind && words(kind)),
      assignee,
      time(task?.createTime ?? null),
    ];
  });
  return listing("Tokens", ["At", "Assignee", "Since"], rows, "It has none.");
}

/** @param {InstanceView} view */
function trail({ trail }) {
  const rows = trail.map(
    ({ activityId, activityName, activityType, assignee, calledProcessInstanceId: called, startTime, endTime }) => [
      twoLines(
        pointer(activityId, activityName),
        words(activityType),
        assignee && ` · ${assignee}`,
        called && [" · ", link(links.instance(called), "called instance")],
      ),
      time(startTime),
      endTime ? duration(Date.parse(endTime) - Date.parse(startTime)) : h("span", "second", "open"),
    ],
  );
  return listing("Trail", ["Element", "Entered", "#Took"], rows, "The history level keeps no trail.");
}

/** @param {InstanceView} view */
function variables({ id, variables }) {
  const rows = variables.map(({ executionId, taskId, variable: { name, type, value } }) => {
    const scope = taskId ? "local to a task" : executionId && executionId !== id && "local to a token";
    const isHidden = value === null && (type === "serializable" || type === "binary");
    const shown = isHidden ? h("span", "second", "Not printable") : h("code", "value", value ?? "null");
    return [twoLines(name, [type, scope].filter(Boolean).join(" · ")), shown];
  });
  return listing("Variables", ["Name", "Value"], rows, "It has none.");
}

/** @param {InstanceView} view */
function details({
  id,
  businessKey,
  tenantId,
  superProcessInstanceId: caller,
  startUserId,
  startTime,
  endTime,
  deleteReason,
}) {
  return card(
    "Details",
    facts([
      ["Id", h("code", {}, id)],
      ["Business key", businessKey],
      ["Tenant", tenantId],
      ["Called by", caller && link(links.instance(caller), caller)],
      ["Started", [time(startTime), startUserId && ` by ${startUserId}`]],
      ["Ended", time(endTime)],
      ["Reason", deleteReason],
    ]),
  );
}
