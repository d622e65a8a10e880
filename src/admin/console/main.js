// Shows the page that the address names, keeps it fresh, and says when it is not.

import { Refusal, call, session } from "./api.js";
import { fill, h, required } from "./dom.js";
import { cause, moment } from "./format.js";
import { deadLetters } from "./pages/dead-letters.js";
import { definition } from "./pages/definition.js";
import { divergence } from "./pages/divergence.js";
import { imports } from "./pages/imports.js";
import { instance } from "./pages/instance.js";
import { instances } from "./pages/instances.js";
import { overview } from "./pages/overview.js";
import { signIn } from "./pages/sign-in.js";
import { button, empty, failure, link, notice } from "./widgets.js";

/** @import { Context, Page, Status } from "./types.js" */

/**
 * By the parts of the address, with `*` for the id.
 * @type {Map<string, (context: Context) => Promise<Page>>}
 */
const PAGES = new Map([
  ["definitions", overview],
  ["definitions/*", definition],
  ["definitions/*/divergence", divergence],
  ["instances", instances],
  ["instances/*", instance],
  ["dead-letters", deadLetters],
  ["imports", imports],
  ["designer", async (context) => (await import("./designer/page.js")).designer(context)],
]);
const STATUS_SECONDS = 10;

const [main, signOut] = [required("main"), required("#sign-out")];
const [warnings, staleness] = [h("div"), h("div")];
fill(required("#alerts"), staleness, warnings);

/** Ends when another page is asked for. */
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const address = new URL(location.hash.slice(1), "page:/");
  const [first, id, ...rest] = address.pathname.split("/").slice(1);
  const section = location.pathname.endsWith("/designer") ? "designer" : first || "definitions";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.getAttribute("data-section") === section ? "page" : null;
  }
  document.querySelector("dialog")?.close();
  fill(staleness);
  main.ariaBusy = "true";

  /** @type {(() => Promise<void>)[]} */
  const whenShown = [];
  const tasks = watch(signal);
  /** @type {Page} */
  let page;
  try {
    if (!session.isOpen()) throw new Refusal(401, "no token");
    const render = PAGES.get([section, ...(id ? ["*"] : []), ...rest].join("/")) ?? unknown;
    const status = /** @type {Status} */ ({});
    await tasks.keepFresh(STATUS_SECONDS, async () => showStatus(Object.assign(status, await call("status"))));
    const onShown = whenShown.push.bind(whenShown);
    page = await render({ id: decodeURIComponent(id ?? ""), query: address.searchParams, status, onShown, ...tasks });
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) session.close();
    page = session.isOpen() ? failed(error) : signIn(show);
  }
  if (signal.aborted) return;
  if (!session.isOpen()) [warnings, required("#upstream")].forEach((element) => fill(element));
  signOut.hidden = !session.isOpen();
  document.title = `${page.title} · flowshift`;
  fill(main, page.content).ariaBusy = null;
  scrollTo(0, 0);
  /** @type {HTMLElement | null} */ (main.querySelector("[autofocus]"))?.focus();
  whenShown.forEach(tasks.background);
}

/** @param {AbortSignal} signal @returns {Pick<Context, "keepFresh" | "background">} */
function watch(signal) {
  /**
   * The tasks whose last run failed, with when they first did.
   * @type {Map<unknown, { since: number, error: unknown }>}
   */
  const failing = new Map();
  /** @param {() => Promise<void>} task */
  async function attempt(task) {
    await task().then(
      () => failing.delete(task),
      (error) => failing.set(task, { since: failing.get(task)?.since ?? Date.now(), error }),
    );
    const [first] = failing.values();
    const text = first && `This page has been out of date since ${moment(first.since)}: ${cause(first.error)}`;
    if (!signal.aborted && staleness.textContent !== (text ?? "")) fill(staleness, text && notice("danger", text));
  }
  /** @param {number} seconds @param {() => Promise<void>} task */
  async function repeat(seconds, task) {
    for (;;) {
      await new Promise((resume) => setTimeout(resume, seconds * 1000));
      // A tab that nobody looks at asks nothing, and catches up as soon as somebody does.
      if (document.hidden)
        await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
      if (signal.aborted) return;
      await attempt(task);
    }
  }
  return {
    keepFresh: (seconds, task) => task().then(() => void repeat(seconds, task)),
    background: (task) => void attempt(task),
  };
}

/** @param {Status} status */
function showStatus({ flowableVersion, storeAnswers, storeIsNearlyFull, breakerIsOpen }) {
  fill(required("#upstream"), flowableVersion ? `In front of Flowable ${flowableVersion}` : "Native engine only");
  const starts = flowableVersion ? "every new instance starts on Flowable" : "no new instance can start";
  const texts = [
    !storeAnswers && `Redis does not answer, so native instances wait and ${starts}.`,
    storeIsNearlyFull && `Redis is nearly full, so ${starts}.`,
    breakerIsOpen &&
      "The breaker is open after native errors, so new instances start on Flowable whatever their share.",
  ].filter(Boolean);
  if (warnings.textContent !== texts.join(""))
    fill(
      warnings,
      texts.map((text) => notice("warning", text)),
    );
}

/** @param {unknown} error @returns {Page} */
function failed(error) {
  const actions = h("div", "actions", button("Try again", show), link("./#/", "Overview"));
  return {
    title: "Error",
    content: h("div", "narrow", h("h1", {}, "This page cannot be shown"), failure(error), actions),
  };
}

async function unknown() {
  return { title: "Not found", content: empty("There is no such page", link("./#/", "Go to the overview")) };
}

signOut.onclick = () => {
  session.close();
  location.reload();
};
addEventListener("hashchange", show);
show();
