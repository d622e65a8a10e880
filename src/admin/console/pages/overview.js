// Every definition with its step, its evidence, its instances and its dial.

import { call, send } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { counted, number } from "../format.js";
import { button, card, empty, form, heading, link, meter, notice, pager, pill } from "../widgets.js";
import { byUrgency, definitionTable } from "./overview-table.js";

/** @import { Census, Context, Page, Standing, Status, Step } from "../types.js" */

const PAGE = 50;
const REFRESH_SECONDS = 15;
/** Counting asks Flowable, so it waits until the reader has stopped typing. */
const TYPING_MILLIS = 250;

/** @type {[Step, string][]} */
const STEPS = [
  ["blocked", "cannot run natively"],
  ["shadowing", "gathering evidence"],
  ["ready", "may be split"],
  ["split", "start on both engines"],
  ["native", "all start natively"],
];

/** @param {Context} context @returns {Promise<Page>} */
export async function overview({ query, status, keepFresh, background }) {
  const view = { text: query.get("text") ?? "", step: query.get("step") ?? "", start: Number(query.get("start")) || 0 };
  /** @type {Standing[]} */
  let all = [];
  /** @type {Census | undefined} */
  let census;
  let typing = 0;

  const [steps, list, notes, totals] = [h("div", "steps"), h("div"), h("div"), h("div", "totals")];
  const search = h("input", {
    type: "search",
    placeholder: "Filter by name, key or tenant",
    ariaLabel: "Filter",
    value: view.text,
  });
  search.oninput = () => change({ text: search.value, start: 0 });
  const matching = () => all.filter((definition) => matches(definition, view));
  const shown = () => matching().slice(view.start, view.start + PAGE);

  /** @param {Partial<typeof view>} to */
  function change(to) {
    const { text, step, start } = Object.assign(view, to);
    history.replaceState(null, "", `#/?${new URLSearchParams({ text, step, start: String(start) })}`);
    draw();
    clearTimeout(typing);
    typing = setTimeout(() => background(count), TYPING_MILLIS);
  }

  const drawChanges = whenChanged(() => {
    fill(
      steps,
      STEPS.map(([step, meaning]) => {
        const toggle = () => change({ step: view.step === step ? "" : step, start: 0 });
        const tile = button("", toggle, { className: "step", name: step, ariaPressed: String(view.step === step) });
        const figure = number(all.filter((definition) => definition.step === step).length);
        return fill(tile, pill(step), h("span", "figure", figure), h("span", "second", meaning));
      }),
    );
    const onChanged = () => background(refresh);
    fill(
      list,
      shown().length > 0 ? definitionTable(shown(), census, status, onChanged) : nothing(all.length, status),
      pager(view.start, PAGE, matching().length, (start) => {
        change({ start });
        scrollTo(0, 0);
      }),
    );
    fill(totals, census && running(census));
  });
  function draw() {
    if (!(view.start > 0 && view.start < matching().length)) view.start = 0;
    drawChanges([all, view, census]);
  }
  const drawNotes = whenChanged(() => fill(notes, remarks(status, census, refresh)));

  async function count() {
    /** @type {Census} */
    const fresh = await call("census", { definitions: shown().map(({ id }) => id) });
    census = { ...fresh, definitions: { ...census?.definitions, ...fresh.definitions } };
    drawNotes([census.unread, census.flowableError]);
    draw();
  }
  async function refresh() {
    all = /** @type {Standing[]} */ (await call("definitions")).sort(byUrgency);
    draw();
    background(count);
  }
  await keepFresh(REFRESH_SECONDS, refresh);

  const top = heading("Overview", "How far each definition has come from Flowable to the native engine.", totals);
  const definitions = card(null, h("div", "toolbar", search), list);
  return { title: "Overview", content: h("div", "overview", top, notes, status.flowableVersion && steps, definitions) };
}

/** @param {Standing} definition @param {{ text: string, step: string }} view */
function matches({ name, key, tenant, step }, view) {
  return (
    (!view.step || step === view.step) &&
    `${name ?? ""}\n${key}\n${tenant}`.toLowerCase().includes(view.text.trim().toLowerCase())
  );
}

/** @param {Census} census */
function running({ total: { flowable, native } }) {
  /** @param {number} count @param {string} where */
  const side = (count, where) => h("span", {}, h("strong", {}, number(count)), ` ${where}`);
  if (flowable === null) return h("div", "sides", side(native, "running natively"));
  return [
    h("div", "sides", side(native, "running natively"), side(flowable, "on Flowable")),
    meter((100 * native) / (native + flowable || 1), "native"),
  ];
}

/**
 * @param {Status} status
 * @param {Census | undefined} census
 * @param {() => Promise<void>} refresh
 */
function remarks({ flowableVersion, shadows, mayOwn }, census, refresh) {
  const read = () => send("definitions", {}).then(refresh);
  const unread = census?.unread ?? 0;
  const lag = h("span", {}, `Flowable has ${counted(unread, "definition")} that the gateway has not read yet.`);
  return [
    census?.flowableError && notice("danger", `Flowable's instances cannot be counted: ${census.flowableError}`),
    unread > 0 && notice("info", form(lag, h("button", {}, "Read now"), read)),
    flowableVersion && !shadows && notice("info", "This gateway runs no shadow, so it gathers no evidence."),
    !mayOwn && notice("info", "This gateway has no Redis. It can only shadow, and its evidence ends when it stops."),
  ];
}

/** @param {number} total @param {Status} status */
function nothing(total, status) {
  if (total > 0) return empty("No definition matches", "Change the filter, or choose the step again to see all.");
  const where = status.flowableVersion ? "Deploy a model to Flowable" : "Deploy a model, define a JSON flow";
  return empty("No definitions yet", `${where}, or `, link("designer", "draw one in the designer"), ".");
}
