// Loads bpmn-js, which the gateway serves only once it has been installed.

import { h } from "../dom.js";
import { card } from "../widgets.js";

/** @import Modeler from "bpmn-js/lib/Modeler.js" */

const INSTALL = "npm install --ignore-scripts --prefix ~/.local/state/flowshift/designer bpmn-js@18.33.1";
const STYLES = [
  "bpmn-js/assets/diagram-js.css",
  "bpmn-js/assets/bpmn-js.css",
  "bpmn-js/assets/bpmn-font/css/bpmn.css",
  "console/designer/designer.css",
];

/** @type {Promise<typeof Modeler | undefined> | undefined} */
let loading;

/** Its constructor, if it is installed. */
export function loadModeler() {
  loading ??= (async () => {
    if (!(await load(h("script", { src: "bpmn-js/bpmn-modeler.production.min.js" })))) return undefined;
    await Promise.all(STYLES.map((href) => load(h("link", { rel: "stylesheet", href }))));
    return /** @type {{ BpmnJS?: typeof Modeler }} */ (window).BpmnJS;
  })();
  return loading;
}

export function howToInstall() {
  return h(
    "div",
    "narrow wider",
    card(
      null,
      h("h1", {}, "The designer needs bpmn-js"),
      h("p", {}, "Run this on the gateway's machine, as the gateway's user, and then reload the page:"),
      h("pre", {}, INSTALL),
      h(
        "p",
        "second",
        "For another folder, change the prefix and give ",
        h("code", {}, "serve --designer FOLDER"),
        ".",
      ),
    ),
  );
}

/** @param {HTMLScriptElement | HTMLLinkElement} element @returns {Promise<boolean>} */
function load(element) {
  return new Promise((resolve) => {
    element.onload = () => resolve(true);
    element.onerror = () => resolve(false);
    document.head.append(element);
  });
}
