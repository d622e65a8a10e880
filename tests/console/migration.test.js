// The overview, a definition, a divergence and the imports, through one migration.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, test } from "node:test";

import { card, launch, marked, rows } from "./browser.js";
import {
  ODD_NAME,
  admin,
  command,
  deploy,
  eventually,
  importAll,
  judged,
  model,
  sample,
  start,
  unique,
  work,
} from "./servers.js";

const { page, visit, signIn, assertClean, close } = await launch();
afterEach(assertClean);
after(close);

const own = unique("m");
const [leave, expense, complex, caller] = ["leave", "expense", "complex", "caller"].map((name) => `${own}_${name}`);
const ids = {
  leave: await deploy(sample("leave", leave, ODD_NAME)),
  expense: await deploy(sample("expense", expense, "Expense claim")),
  complex: await deploy(
    model(complex, "Complex", '<userTask id="wait"/><complexGateway id="gate"/>', "start wait gate end"),
  ),
  caller: await deploy(
    model(caller, "Caller", `<callActivity id="call" calledElement="${complex}"/>`, "start call end"),
  ),
};
await work(await start(leave, { employee: "ann", days: 1 }));
await work(await start(expense, { amount: 50 }));
// Flowable is told 99, and so ends where the twin goes on.
const tampered = await start(expense, { amount: 1099 });
await work(tampered);
await Promise.all([judged(ids.leave, 1), judged(ids.expense, 2)]);
await visit("/");
await signIn();

/** A definition's cells after its name, once its instances are counted. */
async function standing(key) {
  await visit(`/#/?text=${key}`);
  await eventually(async () => assert.notEqual((await rows(page))[0][7], "…"));
  return (await rows(page))[0].slice(1);
}

async function turnDial(percent, meanwhile = async () => {}) {
  await page.getByRole("button", { name: "starts natively. Change" }).click();
  await meanwhile();
  await page.getByLabel("Percent").fill(String(percent));
  await page.getByRole("button", { name: `Set to ${percent}%` }).click();
}

test("the overview puts what diverges first, and filters by text and step", async () => {
  await visit("/");
  await page.getByLabel("Filter").fill(own.toUpperCase());
  const names = async () => (await rows(page)).map(([name]) => name);
  assert.deepEqual(await names(), [
    `Expense claim ${expense} · v1`,
    `${ODD_NAME} ${leave} · v1`,
    `Caller ${caller} · v1`,
    `Complex ${complex} · v1`,
  ]);
  assert.match((await rows(page))[0][1], /^Shadowing Diverging 1 flow diverged/);
  await page.getByRole("button", { name: "cannot run natively" }).click();
  assert.deepEqual(await names(), [`Caller ${caller} · v1`, `Complex ${complex} · v1`]);
  assert.equal(await page.locator("button.dial:disabled").count(), 2);
});

test("a definition shows what has matched and what was never seen", async () => {
  await visit(`/#/?text=${leave}`);
  await page.getByRole("link", { name: ODD_NAME }).click();
  await page.getByRole("heading", { name: ODD_NAME }).waitFor();
  assert.deepEqual(await marked(page, "never seen"), ["hrApproval", "longLeave", "toEnd"]);
  assert.equal((await marked(page, "matched")).length, 9);
  assert.deepEqual((await rows(card(page, "Evidence")))[0], ["Flows", "1", "0", "0"]);
  assert.match(await card(page, "Before it is ready").innerText(), /1 of the 2 flows needed/);
});

test("blockers are marked where they stand, in models that have no layout", async () => {
  for (const [id, element, message] of [
    [ids.complex, "gate", /complexGateway/i],
    [ids.caller, "call", /which cannot run natively/],
  ]) {
    await visit(`/#/definitions/${id}`);
    assert.deepEqual(await marked(page, "blocked"), [element]);
    assert.match(await card(page, "Findings").innerText(), message);
  }
});

test("a divergence shows both paths and both states", async () => {
  await visit(`/#/definitions/${ids.expense}`);
  const [element] = await marked(page, "diverging");
  await page.getByRole("link", { name: "Compare" }).click();
  await page.getByRole("heading", { name: `The engines part at ${element}` }).waitFor();
  const [flowable, native] = [card(page, "Flowable"), card(page, "Native engine")];
  assert.match((await flowable.locator("mark").allInnerTexts()).join("\n"), /amount = .*\b99\b/);
  assert.match((await native.locator("mark").allInnerTexts()).join("\n"), /amount = .*1099/);
  for (const side of [flowable, native]) {
    assert.deepEqual(await marked(side, "diverging"), [element]);
    assert((await marked(side, "passed")).includes("toReview"));
  }
  await page.getByRole("link", { name: tampered.id }).click();
  await page.getByRole("heading", { name: "Finished" }).waitFor();
});

test("the HTML report has the console's drawing, and the JSON has none", async () => {
  const file = `${process.env.HOME}/report.html`;
  assert.doesNotMatch(await command("report", "--json", "--html", file), /<svg/);
  const { diagram } = await admin(`definitions/${ids.leave}`);
  assert((await readFile(file, "utf8")).includes(diagram));
});

test("the dial needs a tick for a definition that is not ready, and none to turn it back", async () => {
  await standing(leave);
  await turnDial(25);
  await page.getByRole("dialog").getByText("1 of the 2 flows needed").waitFor();
  assert.equal((await admin("routes"))[0], undefined);
  await page.getByLabel("Send it new instances anyway").check();
  await page.getByRole("button", { name: "Set to 25%" }).click();
  await page.locator("td").getByText("Split").waitFor();
  assert.match((await admin("routes"))[0].origin, /^console at .*forced$/);
  await turnDial(0);
  await page.locator("td").getByText("Shadowing").waitFor();
});

test("a ready definition goes native, and its instances are counted on each engine", async () => {
  await work(await start(leave, { employee: "ann", days: 9 }));
  await judged(ids.leave, 2);
  await admin("evidence", { action: "declare" });
  await Promise.all([1, 2, 3].map(() => start(leave, { employee: "bo", days: 1 })));
  assert.deepEqual(await standing(leave), ["Ready", "2", "0", "0", "100%", "3", "0", "0%"]);
  await turnDial(100);
  await page.locator("td").getByText("Native", { exact: true }).waitFor();
  assert.equal((await start(leave, { employee: "cy", days: 1 })).engine, "light");
  assert.deepEqual((await standing(leave)).slice(5), ["3", "1", "100%"]);
});

test("an import shows its progress, and its originals are not counted", async () => {
  await visit("/#/imports");
  await page.getByText("No imports yet").waitFor();
  await importAll(leave);
  await page.getByText("Finished").waitFor();
  const [[run, , progress, moved, left]] = await rows(page);
  assert.deepEqual([run, progress.slice(0, 6), moved, left], [`Import ${leave}`, "3 of 3", "3", "0"]);
  assert.deepEqual((await standing(leave)).slice(5), ["0", "4", "100%"]);
});

test("a version deployed behind the page's back is neither forced nor called native", async () => {
  await standing(leave);
  await turnDial(50, () => deploy(sample("leave", leave, "Second"), { unseen: true }));
  await page.getByText("has been deployed meanwhile").waitFor();
  const [step] = await standing(leave);
  assert.equal(step, "Shadowing v2 starts on Flowable despite the 100%");
  assert.equal((await start(leave, { employee: "di", days: 1 })).engine, "flowable");
});
