// The form for the selected element.

import { fill, h } from "../dom.js";
import { capitalised, cause, words } from "../format.js";
import { field } from "../widgets.js";
import { Properties } from "./properties.js";

/** @import Modeler from "bpmn-js/lib/Modeler.js" */
/** @import { Element } from "bpmn-js/lib/model/Types.js" */
/** @import { Property } from "./properties.js" */

/** @param {Modeler} modeler */
export function panel(modeler) {
  const content = h("section", { ariaLabel: "Properties" });
  /** @type {Element | undefined} */
  let shown;
  /** @type {Map<string, HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>} */
  let controls = new Map();

  function draw() {
    const [selected] = /** @type {{ get(): Element[] }} */ (modeler.get("selection")).get();
    const root = /** @type {{ getRootElement(): Element }} */ (modeler.get("canvas")).getRootElement();
    const element = /** @type {Element} */ (selected?.labelTarget ?? selected ?? root);
    if (!element.businessObject) return;
    const properties = new Properties(modeler, element).all();
    if (
      element === shown &&
      properties.length === controls.size &&
      properties.every(({ label }) => controls.has(label))
    ) {
      // The fields stay, so that the keyboard's focus does, and so does what is being typed.
      for (const { label, value } of properties) {
        const control = controls.get(label);
        if (control && control !== document.activeElement) control.value = value;
      }
      return;
    }
    // A click on the canvas takes no focus, so what was typed would otherwise be lost.
    if (document.activeElement instanceof HTMLElement && content.contains(document.activeElement))
      document.activeElement.blur();
    shown = element;
    controls = new Map(properties.map((property) => [property.label, control(modeler, element, property)]));
    const fields = properties.map(({ label, hint }) =>
      field(label, /** @type {HTMLElement} */ (controls.get(label)), hint),
    );
    fill(content, h("h2", {}, capitalised(words(element.type.slice("bpmn:".length)).trim())), fields);
  }
  modeler.on(["selection.changed", "commandStack.changed", "root.set", "import.done"], () => queueMicrotask(draw));
  return content;
}

/**
 * @param {Modeler} modeler
 * @param {Element} element
 * @param {Property} property
 */
function control(modeler, element, { label, value, choices, example = "" }) {
  const options = Object.entries(choices ?? {}).map(([value, text]) => h("option", { value }, text));
  // An input would drop line breaks.
  const tag = value.includes("\n") ? "textarea" : "input";
  const control = choices ? h("select", {}, options) : h(tag, { spellcheck: false, placeholder: example });
  control.value = value;
  control.onchange = () => {
    const current = new Properties(modeler, element).all().find((property) => property.label === label);
    control.setCustomValidity("");
    try {
      if (current?.value !== control.value.trim()) current?.set(control.value.trim());
    } catch (error) {
      control.setCustomValidity(capitalised(cause(error)));
      control.reportValidity();
    }
  };
  return control;
}
