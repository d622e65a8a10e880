// The servers that stage.rs has started, as their clients use them.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { BINARY, CONSOLE_URL, FLOWABLE_SQL, FLOWABLE_URL, GATEWAY_URL, REDIS_URL, TOKEN } = process.env;

export const PATIENCE = 120_000;
/** Markup that must stay text, and text that must stay whole. */
export const ODD_NAME = `<img src=x><blink>请假 & "审批"`;

const LOGIN = "rest-admin:test";

function client(base, authorization) {
  return async (path, body, method = body === undefined ? "GET" : "POST") => {
    const isJson = !(body instanceof FormData);
    const headers = { authorization, ...(isJson && { "content-type": "application/json" }) };
    const response = await fetch(`${base}/${path}`, {
      method,
      headers,
      body: isJson && typeof body !== "string" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    assert(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return { ...JSON.parse(text || "{}"), engine: response.headers.get("x-flow-engine") };
  };
}

export const gateway = client(GATEWAY_URL, `Basic ${btoa(LOGIN)}`);
export const flowable = client(FLOWABLE_URL, `Basic ${btoa(LOGIN)}`);
export const flows = client(new URL("/api/flow", GATEWAY_URL), `Basic ${btoa(LOGIN)}`);
export const admin = client(CONSOLE_URL, `Bearer ${TOKEN}`);

export const unique = (prefix) => `${prefix}_${randomBytes(5).toString("hex")}`;

/** Retries until `check` throws no more. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export const escaped = (text) => text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** One of tests/models under another key and name. */
export function sample(file, key, name) {
  const model = readFileSync(`tests/models/${file}.bpmn20.xml`, "utf8").replaceAll(`="${file}"`, `="${key}"`);
  return model.replace(/(<process [^>]*name=")[^"]*/, `$1${escaped(name)}`);
}

/** A model with no drawing. Each path is a list of ids, which sequence flows join. */
export function model(key, name, elements, ...paths) {
  const flows = paths.flatMap((path) =>
    path
      .split(" ")
      .map(
        (to, at, all) =>
          at > 0 && `<sequenceFlow id="${all[at - 1]}-${to}" sourceRef="${all[at - 1]}" targetRef="${to}"/>`,
      ),
  );
  return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:flowable="http://flowable.org/bpmn" targetNamespace="test">
<process id="${key}" name="${escaped(name)}" isExecutable="true">
<startEvent id="start"/><endEvent id="end"/>
${elements}
${flows.filter(Boolean).join("\n")}
</process></definitions>`;
}

/** Gives the definition's id. The gateway has read it by then. */
export async function deploy(xml, { unseen = false } = {}) {
  const upload = new FormData();
  upload.set("file", new Blob([xml]), "model.bpmn20.xml");
  const server = unseen ? flowable : gateway;
  const deployment = await server("repository/deployments", upload);
  const { id } = (await server(`repository/process-definitions?deploymentId=${deployment.id}`)).data[0];
  if (!unseen) await admin(`definitions/${id}`);
  return id;
}

export function start(processDefinitionKey, variables = {}, businessKey = undefined, server = gateway) {
  const typed = Object.entries(variables).map(([name, value]) => ({ name, value }));
  return server("runtime/process-instances", { processDefinitionKey, businessKey, variables: typed });
}

/** Completes an instance's tasks, or only so many. */
export async function work({ id }, count = Infinity) {
  for (; count > 0; count--) {
    const [task] = (await gateway(`runtime/tasks?processInstanceId=${id}`)).data;
    if (!task) return;
    await gateway(`runtime/tasks/${task.id}`, { action: "complete" });
  }
}

/** Waits until the shadow has judged so many whole flows of a definition. */
export function judged(definition, count) {
  return eventually(async () => {
    const { matched, diverged } = (await admin(`definitions/${definition}`)).evidence.flows;
    assert.equal(matched + diverged, count);
  });
}

/** Gives what it printed. Findings are no failure. */
export function command(...words) {
  const env = {
    FLOWSHIFT_UPSTREAM_AUTH: LOGIN,
    FLOWSHIFT_ADMIN_TOKEN: TOKEN,
    FLOWSHIFT_ADMIN: CONSOLE_URL,
    HOME: process.env.HOME,
  };
  return new Promise((resolve, reject) => {
    execFile(BINARY, words, { env, maxBuffer: Infinity }, (error, output) =>
      error && error.code !== 1 ? reject(error) : resolve(output),
    );
  });
}

const ENGINES = ["--upstream", FLOWABLE_URL, "--redis", REDIS_URL];

export const importAll = (key) =>
  command("import", "--from", FLOWABLE_SQL, ...ENGINES, "--timezone", "UTC", "--definition", key, "--force");
export const rollBack = (instance) => command("rollback", ...ENGINES, "--instance", instance);
