// Drawing, checking, deploying and running a model, and opening one without losing any of it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, afterEach, test } from "node:test";

import { launch } from "./browser.js";
import { ODD_NAME, admin, deploy, flowable, gateway, model, start, unique, work } from "./servers.js";

const { page, visit, signIn, assertClean, close } = await launch();
afterEach(assertClean);
after(close);

await visit("/designer");
await signIn();

const shape = (id) => page.locator(`.djs-element[data-element-id="${id}"]`);
const panel = page.getByRole("region", { name: "Properties" });
const check = page.getByRole("region", { name: "Check" });

async function set(values) {
  for (const [label, value] of Object.entries(values)) {
    await panel.getByRole("textbox", { name: label, exact: true }).fill(value);
    await page.keyboard.press("Tab");
  }
}

/** Adds an element after the selected one, with the pad beside it. */
async function append(kind, id) {
  await page.locator(`.djs-context-pad [data-action="append.${kind}"]`).click();
  await page.keyboard.press("Escape");
  await set({ Id: id });
}

async function publish(password) {
  await page.getByLabel("Flowable user").fill("rest-admin");
  await page.getByLabel("Password").fill(password);
  await page.getByRole("dialog").getByRole("button", { name: "Deploy" }).click();
}

async function openFile(content) {
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "model.bpmn", mimeType: "text/xml", buffer: Buffer.from(content) });
}

async function downloaded() {
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download" }).click();
  return readFile(await (await download).path(), "utf8");
}

test("a model is drawn, checked, deployed, and run on both engines", async () => {
  const key = unique("drawn");
  await shape("start").waitFor();
  await set({ Key: key, Name: ODD_NAME });
  await shape("start").click();
  await append("append-task", "review");
  await panel.getByLabel("Kind").selectOption("User task");
  await set({ Name: ODD_NAME, Assignee: "${clerk}", "Candidate groups": "财务,audit" });
  await append("append-task", "notify");
  await panel.getByLabel("Kind").selectOption("Callback");

  await check.getByText("Cannot be deployed").waitFor();
  await page.locator('.djs-overlays[data-container-id="notify"] .finding').waitFor();
  await set({ "Callback URL": `${process.env.CALLBACK_URL}notify?clerk=\${clerk}`, Timeout: "60000" });
  await append("end-event", "end");
  await page.locator(".djs-connection .djs-hit").nth(1).click({ force: true });
  await set({ Condition: "${amount < 100}" });
  await shape("review").click();
  await set({ Timeout: "P2D" });
  await check.getByText("Runs natively").waitFor();
  assert.equal(await page.locator(".finding:not(.warning)").count(), 0);

  await page.getByRole("button", { name: "Deploy" }).click();
  await publish("wrong");
  await page.getByText("Flowable refused this login").waitFor();
  await publish("test");
  await page.getByRole("link", { name: `${key} v1` }).click();
  await page.getByRole("heading", { name: ODD_NAME }).waitFor();

  for (const [percent, engine] of [
    [0, "flowable"],
    [100, "light"],
  ]) {
    await admin("routes", { key, percent, force: true });
    const instance = await start(key, { clerk: engine, amount: 5 });
    const [task] = (await gateway(`runtime/tasks?processInstanceId=${instance.id}`)).data;
    assert.deepEqual([instance.engine, task.name, task.assignee], [engine, ODD_NAME, engine]);
    const links = Object.values(await gateway(`runtime/tasks/${task.id}/identitylinks`));
    assert.deepEqual(
      links
        .map((link) => link.group)
        .filter(Boolean)
        .sort(),
      ["audit", "财务"],
    );
    assert.equal((await gateway(`management/timer-jobs?processInstanceId=${instance.id}`)).total, 1);
    await assert.rejects(work(instance), /HTTP500/, "the callback's first answer is a 500");
    await work(instance);
    assert.equal((await gateway(`history/historic-process-instances/${instance.id}`)).endActivityId, "end");
  }
});

test("the admin token alone deploys nothing to Flowable", async () => {
  const key = unique("nobody");
  await assert.rejects(admin("models/deploy", { xml: model(key, "", "", "start end") }), /403/);
  assert.equal((await flowable(`repository/process-definitions?key=${key}`)).total, 0);
});

/** Every element outside the drawing, with its namespace, attributes and text. */
function inventory(xml) {
  return page.evaluate((xml) => {
    const all = [...new DOMParser().parseFromString(xml, "application/xml").querySelectorAll("process, process *")];
    const name = (node) => `{${node.namespaceURI}}${node.localName}`;
    const own = (element) => [...element.attributes].filter(({ prefix }) => prefix !== "xmlns" && prefix !== "xsi");
    const describe = (it) => [
      name(it),
      ...own(it)
        .map((at) => `${name(at)}=${at.value}`)
        .sort(),
      it.children.length ? "" : it.textContent,
    ];
    return all.map((element) => describe(element).join(" ")).sort();
  }, xml);
}

test("a deployed model with no layout keeps its unknown extensions, and Flowable's bare references", async () => {
  const elements = `
    <dataObject id="note" name="note" itemSubjectRef="xsd:string"><extensionElements><flowable:value>a</flowable:value></extensionElements></dataObject>
    <userTask id="review" old:assignee="ann" acme:risk="高" flowable:candidateStrategy="30">
      <extensionElements>
        <acme:rule level="2"><acme:when><![CDATA[a < b && "c"]]></acme:when></acme:rule>
        <flowable:taskListener event="create" class="com.acme.Audit"><flowable:field name="x"><flowable:string>y</flowable:string></flowable:field></flowable:taskListener>
      </extensionElements>
      <potentialOwner><resourceAssignmentExpression><formalExpression>group(audit)</formalExpression></resourceAssignmentExpression></potentialOwner>
      <multiInstanceLoopCharacteristics><loopDataInputRef>reviewers</loopDataInputRef></multiInstanceLoopCharacteristics>
    </userTask>
    <subProcess id="sub"><startEvent id="inner"/><endEvent id="fail"><errorEventDefinition errorRef="LATE"/></endEvent>
      <sequenceFlow id="in" sourceRef="inner" targetRef="fail"/></subProcess>
    <boundaryEvent id="late" attachedToRef="sub"><errorEventDefinition errorRef="LATE"/></boundaryEvent>`;
  const namespaces =
    'xmlns:acme="urn:acme" xmlns:old="http://activiti.org/bpmn" xmlns:xsd="http://www.w3.org/2001/XMLSchema"';
  const xml = model(unique("kept"), "Kept", elements, "start review sub end", "late end").replace(
    "targetNamespace",
    `${namespaces} $&`,
  );
  await visit(`/#/definitions/${await deploy(xml)}`);
  await page.getByRole("link", { name: "Open in designer" }).click();
  await page.locator('.djs-overlays[data-container-id="review"] .finding').waitFor();
  await shape("fail").waitFor();
  await shape("review").click();
  await set({ Assignee: "bo" });
  const saved = await downloaded();
  assert.deepEqual(await inventory(saved), await inventory(xml.replace('"ann"', '"bo"')));
  assert.match(saved, /xmlns:xsd=/);
  assert.match(await deploy(saved), /:2:/);

  await shape("start").click();
  await shape("review").click();
  await page.keyboard.press("Control+c");
  await page.keyboard.press("Control+v");
  await page.mouse.move(400, 700, { steps: 3 });
  await page.locator(".djs-drag-group").waitFor({ state: "attached" });
  await page.mouse.click(410, 710);
  const twice = await downloaded();
  assert.deepEqual([twice.match(/acme:risk="高"/g).length, twice.match(/<acme:when>/g).length], [2, 2]);
});

test("a file that cannot be opened whole says why", async () => {
  await visit("/designer");
  // The blank model would clear the first message if it opened later.
  await shape("start").waitFor();
  const files = [
    [Buffer.from([0x3c, 0xc7, 0xeb]), "This file is not UTF-8"],
    ["<definitions", "This is not well-formed XML"],
    ["<html/>", "This file holds no BPMN 2.0 process"],
    [model("odd", "", '<mystery id="m"/>', "start end"), "will leave them out"],
  ];
  for (const [content, message] of files) {
    await openFile(content);
    await page.getByText(message).waitFor();
  }
});
