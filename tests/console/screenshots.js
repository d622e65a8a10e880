// Takes a picture of every page: empty without a Flowable, and with one, after staging a migration.

import assert from "node:assert/strict";

import { launch } from "./browser.js";
import { stageMigration } from "./showcase.js";
import { admin, eventually } from "./servers.js";

const { page, visit, signIn, assertClean, close } = await launch();

async function shoot(name, address, options = {}) {
  if (address) await visit(address);
  await page.waitForLoadState("networkidle");
  await page.screenshot({ path: `target/screenshots/${name}.png`, ...options });
}

await shoot("sign-in", "/");
await signIn();
if (process.env.FLOWABLE_URL) {
  await shoot("empty-overview", "/");
  const { definition, diverging, blocked, instance } = await stageMigration(Number(process.argv[2] ?? 0));
  await eventually(async () => assert((await admin("dead-letters")).total > 0));
  await page.setViewportSize({ width: 1360, height: 770 });
  await shoot("readme", "/");
  await page.setViewportSize({ width: 1360, height: 850 });
  await shoot("overview", "/", { fullPage: true });
  await page.getByRole("button", { name: "starts natively. Change" }).first().click();
  await page.getByRole("button", { name: "25%", exact: true }).click();
  await shoot("dial");
  const pages = { definition, blocked, diverging };
  for (const [name, id] of Object.entries(pages)) await shoot(name, `/#/definitions/${id}`, { fullPage: true });
  await shoot("divergence", await page.getByRole("link", { name: "Compare" }).first().getAttribute("href"));
  await shoot("instance", `/#/instances/${instance}`, { fullPage: true });
  for (const name of ["instances", "dead-letters", "imports"]) await shoot(name, `/#/${name}`);
  await visit(`/designer#/?definition=${blocked}`);
  await page.locator(".finding").first().waitFor();
  await page.locator('.djs-element[data-element-id="approve"]').click();
  await shoot("designer");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("dark", `/#/definitions/${diverging}`);
} else {
  for (const name of ["definitions", "instances", "dead-letters", "imports"])
    await shoot(`alone-${name}`, `/#/${name}`);
  await shoot("alone-designer", "/designer");
}
await assertClean();
await close();
