// Shows what `check` says of the draft: on its elements, and as a list.

import { fill, h } from "../dom.js";
import { capitalised } from "../format.js";
import { FINDING_TONES, button, findingPill, pill, worstFirst } from "../widgets.js";

/** @import Modeler from "bpmn-js/lib/Modeler.js" */
/** @import { Element } from "bpmn-js/lib/model/Types.js" */
/** @import Overlays from "diagram-js/lib/features/overlays/Overlays.js" */
/** @import { Checked, Finding } from "../types.js" */

/** @type {Record<Checked["verdict"], [tone: string, text: string]>} */
const VERDICTS = {
  native: ["ready", "runs natively"],
  "native-once-bound": ["blocked", "needs bindings"],
  blocked: ["blocked", "stays on Flowable"],
  rejected: ["diverging", "cannot be deployed"],
};

/**
 * @param {Modeler} modeler
 * @param {HTMLElement} list
 * @param {Checked} checked
 */
export function showFindings(modeler, list, { verdict, findings, forbiddenHosts }) {
  /** @type {Overlays} */
  const overlays = modeler.get("overlays");
  const registry = /** @type {{ get(id: string): Element | undefined }} */ (modeler.get("elementRegistry"));
  const selection = /** @type {{ select(element: Element): void }} */ (modeler.get("selection"));
  const drawn = (/** @type {Finding} */ { element }) => [registry.get(element ?? "")].find((found) => found?.parent);

  overlays.remove({ type: "finding" });
  for (const [element, own] of Map.groupBy(worstFirst(findings), drawn)) {
    const tone = FINDING_TONES[own[0]?.kind ?? "warning"];
    const html = h("div", { className: `finding ${tone}`, title: own.map(({ message }) => message).join("\n") }, "!");
    if (element) overlays.add(element, "finding", { position: { top: -10, left: -10 }, html });
  }

  const items = worstFirst(findings).map((finding) => {
    const element = drawn(finding);
    const where =
      element &&
      button(element.businessObject.name || element.id, () => selection.select(element), { className: "plain" });
    return h("li", {}, h("div", "pills", findingPill(finding), where), capitalised(finding.message));
  });
  const hosts = forbiddenHosts.map((host) =>
    h(
      "li",
      {},
      h("div", "pills", pill("blocked", "host")),
      "The gateway needs ",
      h("code", {}, `--allow-host ${host}`),
    ),
  );
  const [tone, text] = verdict === "native" && hosts.length > 0 ? ["blocked", "needs a host"] : VERDICTS[verdict];
  fill(list, h("h2", {}, "Check", pill(tone, text)), h("ul", {}, items, hosts));
}
