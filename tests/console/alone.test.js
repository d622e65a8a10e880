// Signing in, the empty pages, JSON flows and dead letters, on a gateway with no Flowable.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";

import { card, launch, marked, rows } from "./browser.js";
import { ODD_NAME, admin, command, deploy, eventually, flows, gateway, model, start } from "./servers.js";

const { page, visit, signIn, assertClean, close } = await launch();
afterEach(assertClean);
after(close);

test("only the right token opens the console, and only the tab keeps it", async () => {
  await visit("/#/imports");
  for (const wrong of ["wrong", "口令"]) {
    await signIn(wrong);
    await page.getByText("not this gateway's admin token").waitFor();
  }
  await signIn();
  await page.getByRole("heading", { name: "Imports" }).waitFor();
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await signIn();
});

test("each empty page says what will appear on it", async () => {
  const pages = {
    Overview: "No definitions yet",
    Instances: "No running instances",
    "Dead letters": "No dead letters",
    Imports: "No imports yet",
  };
  for (const [name, text] of Object.entries(pages)) {
    await page.getByRole("navigation").getByRole("link", { name }).click();
    await page.getByText(text).waitFor();
  }
});

test("a page that cannot be kept fresh says so", async () => {
  await visit("/#/imports");
  await page.route("**/imports", (route) => route.abort());
  await page.getByText("has been out of date since").waitFor();
  await page.unrouteAll();
  await page.getByText("has been out of date since").waitFor({ state: "detached" });
});

test("without bpmn-js the designer names the documented command", async () => {
  await page.route("**/bpmn-js/**", (route) => route.fulfill({ status: 404 }));
  await visit("/designer");
  const install = await page.locator("pre").innerText();
  await page.unrouteAll();
  assert(readFileSync("docs/console.md", "utf8").includes(install));
  assert(install.endsWith(`bpmn-js@${JSON.parse(readFileSync("package.json")).devDependencies["bpmn-js"]}`));
});

test("a JSON flow's failed callback is a dead letter, and a retry finishes the flow", async () => {
  const steps = [
    { id: "pay", name: ODD_NAME, type: "system", backoff: [], action: `${process.env.CALLBACK_URL}pay`, next: ["end"] },
  ];
  await flows("define", { id: "payout", name: ODD_NAME, steps });
  await flows("start?template=payout&flowId=payout-1", '{"amount": 12345678901234567890.10}');
  await eventually(async () => assert.equal((await admin("dead-letters")).total, 1));
  await visit("/#/dead-letters");
  const [[step, instance, error]] = await rows(page);
  assert.deepEqual([step.endsWith(ODD_NAME), instance], [true, "payout-1"]);
  assert.match(error, /500/);

  await page.getByRole("link", { name: "payout-1" }).click();
  await page.getByRole("heading", { name: "payout-1" }).waitFor();
  assert.deepEqual(await marked(page, "active"), ["pay"]);
  assert.match((await rows(card(page, "Variables")))[0][1], /12345678901234567890\.10/);
  await page.goBack();
  await page.getByRole("button", { name: "Retry" }).click();
  await page.getByText("No dead letters").waitFor();
  await eventually(async () => assert.equal((await flows("state?flowId=payout-1")).status, "completed"));
});

test("a BPMN job is retried once, however many tabs ask", async () => {
  const retries = "<flowable:failedJobRetryTimeCycle>R1/PT1S</flowable:failedJobRetryTimeCycle>";
  const task = `<serviceTask id="book" flowable:async="true" flowable:expression="\${account}"><extensionElements>${retries}</extensionElements></serviceTask>`;
  await deploy(model("booking", "Booking", `${task}<userTask id="next"/>`, "start book next end"));
  const { id } = await start("booking");
  const [job] = await eventually(async () => {
    const { data } = await gateway("management/deadletter-jobs");
    assert.equal(data.length, 1);
    return data;
  });
  await gateway(`runtime/process-instances/${id}/variables`, [{ name: "account", value: "a" }]);
  await visit("/#/dead-letters");
  // The list stays as it is, like one in a tab that has not refreshed.
  await page.route("**/dead-letters?*", (route) => route.abort());
  await page.locator(`button[name="${job.id}"]`).click();
  await page.getByText("has all of its attempts again").waitFor();
  await page.locator(`button[name="${job.id}"]`).click();
  await page.getByText("may have been retried already").waitFor();
  await page.unrouteAll();
  await eventually(async () => assert.equal((await gateway(`runtime/tasks?processInstanceId=${id}`)).total, 1));
});

test("the designer deploys to the native engine, which refuses what it cannot run", async () => {
  const upload = async (elements, path) => {
    await visit("/designer");
    await page.locator(".djs-element").waitFor();
    const buffer = Buffer.from(model("drawn", "Drawn", elements, path));
    await page.locator("input[type=file]").setInputFiles({ name: "a.bpmn", mimeType: "text/xml", buffer });
    await page.locator('.djs-element[data-element-id="end"]').waitFor();
    await page.getByRole("button", { name: "Deploy" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Deploy" }).click();
  };
  await upload('<complexGateway id="gate"/>', "start gate end");
  await page.getByRole("dialog").getByText("cannot run natively").waitFor();
  await upload("", "start end");
  await page.getByRole("link", { name: "drawn v1" }).waitFor();
  assert.equal((await start("drawn")).ended, true);
});

test("the overview pages through many definitions", async () => {
  const steps = [{ id: "a", type: "manual", next: ["end"] }];
  for (let number = 1; number <= 60; number++) await flows("define", { id: `flow${number}`, steps });
  await flows("start?template=flow60", {});
  await visit("/#/?text=flow");
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByText("51–60 of 60").waitFor();
  await eventually(async () =>
    assert.deepEqual((await rows(page)).at(-1), ["flow60 flow60 · v1 · JSON flow", "Native", "1"]),
  );
});

test("a replay's HTML report shows its evidence on the diagram", async () => {
  const file = `${process.env.HOME}/replay.html`;
  await command("replay", "replay/samples/approvals.jsonl", "--html", file);
  await page.goto("about:blank");
  await page.setContent(readFileSync(file, "utf8"));
  assert((await marked(page.getByRole("img", { name: "Diagram of leave" }), "matched")).includes("managerApproval"));
});
