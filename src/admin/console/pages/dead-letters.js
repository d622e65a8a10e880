// The native jobs and callbacks that have run out of attempts.

import { call, send, url } from "../api.js";
import { fill, h, whenChanged } from "../dom.js";
import { cause } from "../format.js";
import {
  button,
  card,
  empty,
  failure,
  heading,
  link,
  links,
  notice,
  pager,
  table,
  time,
  twoLines,
} from "../widgets.js";

/** @import { Context, Letter, Page } from "../types.js" */

/** As the gateway pages them. */
const PAGE = 50;
const REFRESH_SECONDS = 15;

/** @param {Context} context @returns {Promise<Page>} */
export async function deadLetters({ status, keepFresh, background }) {
  const [list, outcome] = [h("div"), h("div", { role: "status" })];
  let start = 0;

  /** @param {Letter} letter */
  async function retry({ id, element, businessKey, instance }) {
    const what = [`${element ?? "The job"} of `, link(links.instance(instance), businessKey || instance)];
    await send(url`dead-letters/${id}/retry`, {}).then(
      () => fill(outcome, notice("info", what, " has all of its attempts again. It comes back here if they fail.")),
      (error) => fill(outcome, failure(`not retried: ${cause(error)}`)),
    );
    background(refresh);
  }
  const row = (/** @type {Letter} */ letter) => [
    twoLines(letter.element, link(links.definition(letter.definition), letter.definitionName ?? letter.definition)),
    link(links.instance(letter.instance), letter.businessKey || letter.instance),
    h("div", "value", letter.error ?? "No message"),
    time(letter.created),
    button("Retry", () => retry(letter), { name: letter.id }),
  ];
  const draw = whenChanged((/** @type {{ total: number, letters: Letter[] }} */ { total, letters }) =>
    fill(
      list,
      total === 0
        ? empty("No dead letters", "A job or callback comes here when its last attempt has failed.")
        : table(["Step", "Instance", "Last error", "Created", "#"], letters.map(row)),
      pager(start, PAGE, total, (to) => {
        start = to;
        background(refresh);
      }),
    ),
  );
  async function refresh() {
    /** @type {{ total: number, letters: Letter[] }} */
    const page = await call(url`dead-letters?start=${start}`);
    if (page.letters.length > 0 || start === 0) return draw(page);
    start = 0;
    await refresh();
  }
  await keepFresh(REFRESH_SECONDS, refresh);

  const about = [
    "Native jobs and callbacks that have run out of attempts.",
    status.flowableVersion && " Flowable keeps its own.",
  ];
  return { title: "Dead letters", content: h("div", {}, heading("Dead letters", about), outcome, card(null, list)) };
}
