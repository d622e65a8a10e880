// Edits a BPMN model, checks it as it changes, and deploys it.

import { call, send, url } from "../api.js";
import { fill, h } from "../dom.js";
import { button, failure, link, links, notice } from "../widgets.js";
import { BLANK, decode, keepExtensionsOfCopies, open, save } from "./file.js";
import { showFindings } from "./findings.js";
import { howToInstall, loadModeler } from "./library.js";
import { panel } from "./panel.js";
import { deploy, download } from "./publish.js";

/** @import Canvas from "diagram-js/lib/core/Canvas.js" */
/** @import { Context, Detail, Page } from "../types.js" */

const CHECK_AFTER_MILLIS = 300;
/** Keeps a model clear of the palette. */
const MARGIN = 130;

/** @param {Context} context @returns {Promise<Page>} */
export async function designer({ query, status, background, onShown }) {
  const Modeler = await loadModeler();
  if (!Modeler) return { title: "Designer", content: howToInstall() };
  const id = query.get("definition");
  let tenant = id ? /** @type {Detail} */ (await call(url`definitions/${id}`)).tenant : "";
  const first = id ? await decode(await send(url`definitions/${id}/file`)) : BLANK;

  const [container, findings, outcome] = [
    h("div", "canvas"),
    h("section", { ariaLabel: "Check" }),
    h("div", { role: "status" }),
  ];
  const modeler = new Modeler({ container });
  keepExtensionsOfCopies(modeler);
  let [isSaved, pause, checks] = [true, 0, 0];

  async function check() {
    const turn = ++checks;
    const checked = await call("models/check", { xml: await save(modeler), tenant });
    if (turn === checks) showFindings(modeler, findings, checked);
  }
  modeler.on("commandStack.changed", (/** @type {{ trigger: string }} */ { trigger }) => {
    if (trigger === "clear") return;
    isSaved = false;
    clearTimeout(pause);
    pause = setTimeout(() => background(check), CHECK_AFTER_MILLIS);
  });
  onbeforeunload = (event) => (isSaved ? undefined : event.preventDefault());

  /** @param {() => string | Promise<string>} read */
  async function load(read) {
    if (!isSaved && !confirm("Discard the changes to this model?")) return;
    try {
      const losses = await open(modeler, await read());
      isSaved = true;
      frame(modeler.get("canvas"));
      const list = h(
        "ul",
        {},
        losses.map((loss) => h("li", {}, loss)),
      );
      fill(
        outcome,
        losses.length > 0 &&
          notice("warning", "The designer cannot keep these parts of the file, and will leave them out:", list),
      );
      background(check);
    } catch (error) {
      fill(outcome, failure(error));
    }
  }
  const picker = h("input", { type: "file", accept: ".bpmn,.xml", hidden: true });
  picker.onchange = async () => {
    const [file] = picker.files ?? [];
    if (file) await load(() => decode(file));
    picker.value = "";
  };
  async function draft() {
    /** @type {{ id: string, $type: string }[]} */
    const roots = modeler.getDefinitions().rootElements;
    return { xml: await save(modeler), key: roots.find(({ $type }) => $type === "bpmn:Process")?.id ?? "model" };
  }
  async function saveFile() {
    download(await draft());
    isSaved = true;
  }
  async function publish() {
    deploy(await draft(), tenant, status.flowableVersion !== null, (deployed, to) => {
      [isSaved, tenant] = [true, to];
      const versions = deployed.map(({ id, key, version }) => [" ", link(links.definition(id), `${key} v${version}`)]);
      fill(outcome, notice("info", "Deployed", versions));
    });
  }

  const tools = h(
    "div",
    "tools",
    button("New", () => load(() => BLANK)),
    button("Open", () => picker.click()),
    picker,
    button("Download", saveFile),
    button("Deploy", publish, { className: "primary" }),
  );
  const content = h(
    "div",
    "designer",
    h("div", "stage", outcome, container),
    h("aside", {}, tools, panel(modeler), findings),
  );
  onShown(() => load(() => first));
  return { title: "Designer", content };
}

/**
 * Shows the whole model, at no more than its own size.
 * @param {Canvas} canvas
 */
function frame(canvas) {
  canvas.resized();
  const { inner, outer } = canvas.viewbox();
  const scale = Math.min(1, (outer.width - 1.3 * MARGIN) / inner.width, (outer.height - MARGIN) / inner.height);
  const [width, height] = [outer.width / scale, outer.height / scale];
  canvas.viewbox({ x: inner.x - MARGIN / scale, y: inner.y - (height - inner.height) / 2.5, width, height });
}
