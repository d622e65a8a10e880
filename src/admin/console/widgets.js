// The pieces that several pages share.

import { url } from "./api.js";
import { fill, h } from "./dom.js";
import { capitalised, cause, moment, number } from "./format.js";

/** @import { Child, Finding, Standing } from "./types.js" */

export const links = {
  definition: (/** @type {string} */ id) => url`./#/definitions/${id}`,
  instance: (/** @type {string} */ id) => url`./#/instances/${id}`,
};

/** @param {string} href @param {...Child} text */
export const link = (href, ...text) => h("a", { href }, text);

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export const button = (text, onclick, properties) => h("button", { type: "button", onclick, ...properties }, text);

/**
 * A word for a state. The style sheet gives each tone a sign as well as a colour.
 * @param {string} tone
 * @param {string} [text]
 */
export const pill = (tone, text = tone) => h("span", `pill ${tone}`, capitalised(text));

/** @param {"info" | "warning" | "danger"} tone @param {...Child} text */
export const notice = (tone, ...text) => h("div", `notice ${tone}`, text);

/** @param {unknown} error */
export const failure = (error) => notice("danger", capitalised(cause(error)));

/** @param {string} title @param {...Child} advice */
export const empty = (title, ...advice) => h("div", "empty", h("strong", {}, title), h("p", {}, advice));

/** @param {Child} title @param {...Child} content */
export const card = (title, ...content) => h("section", "card", title && h("h2", {}, title), content);

/**
 * A name with a quieter line below.
 * @param {Child} first
 * @param {...Child} second
 */
export const twoLines = (first, ...second) => [h("div", "first", first), h("div", "second", second)];

/** @param {string | number | null} when */
export const time = (when) => when !== null && h("time", { title: new Date(when).toISOString() }, moment(when));

/**
 * One of the gateway's messages, which put commands in backticks.
 * @param {string} text
 */
export function prose(text) {
  return capitalised(text)
    .split("`")
    .map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
}

/**
 * @param {Child} title
 * @param {Child} below
 * @param {...Child} actions
 */
export function heading(title, below, ...actions) {
  return h("div", "heading", h("div", {}, h("h1", {}, title), h("p", "second", below)), h("div", "actions", actions));
}

/**
 * @param {string[]} headings one that begins with `#` makes a column of numbers
 * @param {Child[][]} rows
 * @param {[heading: string, columns: number][]} [groups] a row of headings above the others
 */
export function table(headings, rows, groups) {
  const kind = (/** @type {number} */ column) => (headings[column]?.startsWith("#") ? "number" : "");
  const head = headings.map((text, column) => h("th", kind(column), text.replace("#", "")));
  const above =
    groups &&
    h(
      "tr",
      "groups",
      groups.map(([text, colSpan]) => h("th", { colSpan }, text && h("div", {}, text))),
    );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, column) => h("td", kind(column), cell)),
    ),
  );
  return h("div", "table", h("table", {}, h("thead", {}, above, h("tr", {}, head)), h("tbody", {}, body)));
}

/**
 * Those with no value are left out.
 * @param {[string, Child][]} pairs
 */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    {},
    given.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
  );
}

/** @param {number} percent @param {string} tone */
export function meter(percent, tone) {
  const level = h("span");
  level.style.width = `${Math.min(percent, 100)}%`;
  return h("span", `meter ${tone}`, level);
}

/**
 * @param {number} start
 * @param {number} size
 * @param {number} total
 * @param {(start: number) => void} go
 */
export function pager(start, size, total, go) {
  if (total <= size) return null;
  return h(
    "div",
    "pager",
    h("span", "second", `${number(start + 1)}–${number(Math.min(start + size, total))} of ${number(total)}`),
    button("Previous", () => go(start - size), { disabled: start === 0 }),
    button("Next", () => go(start + size), { disabled: start + size >= total }),
  );
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  return h("div", "field", h("label", {}, h("span", {}, label), control), hint && h("div", "second", hint));
}

/**
 * A form whose button waits while `submit` runs, and which shows why that failed.
 * @param {Child} fields
 * @param {HTMLButtonElement} confirm
 * @param {() => Promise<void>} submit
 * @param {Child} [beside]
 */
export function form(fields, confirm, submit, beside) {
  const outcome = h("div", { role: "alert" });
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    confirm.disabled = true;
    await submit().then(
      () => fill(outcome),
      (error) => fill(outcome, failure(error)),
    );
    confirm.disabled = false;
  };
  return h("form", { onsubmit }, fields, outcome, h("div", "actions", beside, confirm));
}

/**
 * A form over the page, which closes once `submit` has succeeded.
 * @param {string} title
 * @param {Child} fields
 * @param {HTMLButtonElement} confirm
 * @param {() => Promise<void>} submit
 */
export function ask(title, fields, confirm, submit) {
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, h("h2", {}, title));
  const close = () => dialog.close();
  dialog.append(form(fields, confirm, () => submit().then(close), button("Cancel", close)));
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {Standing} definition */
export const titleOf = (definition) => definition.name || definition.key;

/** @param {Standing} definition */
export function identity({ key, version, tenant, isFlow, suspended }) {
  const parts = [key, `v${version}`, tenant && `tenant ${tenant}`, isFlow && "JSON flow", suspended && "suspended"];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Standing} definition */
export function stepPills({ step, evidence }) {
  return h("span", "pills", pill(step), evidence?.verdict === "diverging" && pill("diverging"));
}

/** @type {Record<Finding["kind"], string>} */
export const FINDING_TONES = { rejected: "diverging", blocker: "blocked", unbound: "blocked", warning: "warning" };

/** @param {Finding} finding */
export const findingPill = ({ kind }) => pill(FINDING_TONES[kind], kind);

/** @param {Finding[]} findings */
export function worstFirst(findings) {
  const kinds = Object.keys(FINDING_TONES);
  return findings.toSorted((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
}
