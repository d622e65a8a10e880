// Headless Chromium, which notes whatever a page should never do.

import assert from "node:assert/strict";

import { chromium } from "playwright-core";

import { PATIENCE } from "./servers.js";

const { CHROMIUM, CONSOLE_URL, TOKEN } = process.env;

export async function launch() {
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu"] });
  const page = await browser.newPage({ viewport: { width: 1360, height: 850 }, baseURL: CONSOLE_URL });
  page.setDefaultTimeout(PATIENCE);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  // A refused call is logged too, and pages show those themselves.
  page.on(
    "console",
    (line) => line.type() === "error" && !line.text().startsWith("Failed to load") && faults.push(line.text()),
  );
  page.on(
    "request",
    (request) =>
      /^(data|blob):/.test(request.url()) || request.url().startsWith(CONSOLE_URL) || faults.push(request.url()),
  );
  page.on("dialog", (dialog) => dialog.accept());

  return {
    page,
    /** Loads an address afresh, and waits until its page is there. */
    async visit(address) {
      await page.goto("about:blank");
      await page.goto(address);
      await page.locator("main:not([aria-busy]) > div").waitFor();
    },
    async signIn(token = TOKEN) {
      await page.getByLabel("Admin token").fill(token);
      await page.getByRole("button", { name: "Sign in" }).click();
      if (token === TOKEN) await page.getByRole("button", { name: "Sign out" }).waitFor();
    },
    /** No script failed, no policy was broken, no other host was asked, and no name became an element. */
    async assertClean() {
      assert.deepEqual(faults.splice(0), []);
      assert.equal(await page.locator("main img, main blink, dialog img, dialog blink").count(), 0);
    },
    close: () => browser.close(),
  };
}

/** The text of each cell of each row. */
export async function rows(within) {
  // A refresh may replace the rows between finding and reading them, and a row that is gone has no layout.
  const read = (rows) =>
    rows.every((row) => row.isConnected) &&
    rows.map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()));
  return (await within.locator("tbody tr").evaluateAll(read)) || rows(within);
}

export function card(page, title) {
  return page.locator("section").filter({ has: page.getByRole("heading", { name: title, exact: true }) });
}

/** The ids of a diagram's elements that have a mark. */
export async function marked(within, mark) {
  return (
    await within.locator(`[data-mark="${mark}"]`).evaluateAll((all) => all.map((it) => it.dataset.element))
  ).sort();
}
