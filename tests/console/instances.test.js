// The search and the view of an instance. What Flowable's instance shows is what is expected of the native one.

import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";

import { card, launch, marked, rows } from "./browser.js";
import { ODD_NAME, admin, deploy, escaped, importAll, rollBack, sample, start, unique, work } from "./servers.js";

const { page, visit, signIn, assertClean, close } = await launch();
afterEach(assertClean);
after(close);

const key = unique("claim");
const businessKey = `${key} ${ODD_NAME} #?%/+`;
const definition = await deploy(sample("expense", key, "Claim").replace("Manager approval", escaped(ODD_NAME)));
const variables = { amount: 500, [ODD_NAME]: ODD_NAME };
const onFlowable = await start(key, variables, businessKey);
await admin("routes", { key, percent: 100, force: true });
const native = await start(key, variables, businessKey);
await Promise.all([work(onFlowable, 1), work(native, 1)]);
await visit("/");
await signIn();

/** The engine and the state of each instance that is found. */
async function search(text) {
  await visit(`/#/instances?definition=${definition}`);
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
  await page.getByText("Running and finished instances").waitFor();
  return (await rows(page)).map(([, , engine, state]) => `${engine} ${state}`);
}

async function view({ id }) {
  await visit(`/#/instances/${id}`);
  const firstCells = async (title) => (await rows(card(page, title))).map(([first]) => first).sort();
  return {
    active: await marked(page, "active"),
    passed: await marked(page, "passed"),
    tokens: await firstCells("Tokens"),
    trail: await firstCells("Trail"),
    variables: (await rows(card(page, "Variables"))).sort(),
  };
}

test("instances are found by business key and by id", async () => {
  assert.deepEqual(await search(` ${businessKey} `), ["Native Running", "Flowable Running"]);
  assert.deepEqual(await search(onFlowable.id), ["Flowable Running"]);
  assert.deepEqual(await search(native.id), ["Native Running"]);
  assert.deepEqual(await search(key), []);
  await page.getByText("No instance found").waitFor();
});

test("tokens, variables and the trail are the same on both engines", async () => {
  const expected = await view(onFlowable);
  assert.deepEqual(expected.active, ["financeApproval", "managerApproval"]);
  assert.deepEqual(expected.tokens, [`${ODD_NAME} User task`, "Finance approval User task"]);
  assert.deepEqual(expected.variables, [
    [`${ODD_NAME} string`, JSON.stringify(ODD_NAME)],
    ["amount integer", "500"],
  ]);
  assert.equal(expected.trail.length, 6);
  assert.deepEqual(await view(native), expected);
});

test("an instance that has moved is found once, on its owner", async () => {
  await importAll(key);
  assert.deepEqual(await search(businessKey), ["Native Running", "Native Running"]);
  await rollBack(native.id);
  assert.deepEqual(await search(native.id), ["Flowable Running"]);
  assert.deepEqual((await view(native)).active, ["financeApproval", "managerApproval"]);
  await page.getByText("under a new id").waitFor();
});

test("a finished instance keeps its trail and variables", async () => {
  await work(onFlowable);
  assert.deepEqual(await search(onFlowable.id), ["Native Finished"]);
  const { active, passed, variables } = await view(onFlowable);
  assert.deepEqual([active, passed.length, variables.length], [[], 16, 2]);
});

test("an unknown id is said to be unknown", async () => {
  await visit("/#/instances/nothing");
  await page.getByText("Neither engine has an instance with the id 'nothing'").waitFor();
});
