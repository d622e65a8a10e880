// Gets a model into the editor and out again, whole.

import { call } from "../api.js";

/** @import Modeler from "bpmn-js/lib/Modeler.js" */
/** @import { Moddle, ModdleElement } from "bpmn-js/lib/model/Types.js" */

const BPMN = "http://www.omg.org/spec/BPMN/20100524/MODEL";
/** A listener's priority. Those of bpmn-js have 1000, and the first answer counts. */
const BEFORE_BUILT_IN = 2000;

export const BLANK = `<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="${BPMN}" xmlns:flowable="http://flowable.org/bpmn" targetNamespace="http://flowable.org/processdef">
  <process id="newProcess" name="New process" isExecutable="true"><startEvent id="start"/></process>
</definitions>`;

/** @param {Blob | Response} file */
export async function decode(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("this file is not UTF-8, which is all that Flowable reads: save it as UTF-8");
  }
}

/**
 * No schema of Flowable's is given to bpmn-js, so it keeps every extension as it finds it.
 * @param {Modeler} modeler
 * @param {string} xml
 * @returns {Promise<string[]>} what bpmn-js could not keep
 */
export async function open(modeler, xml) {
  const drawable = await withLayout(xml);
  /** @type {string[]} */
  const losses = [];
  /** @param {{ warnings: Warning[] }} parsed */
  const repair = ({ warnings }) => {
    const lost = warnings.filter((warning) => !keepReference(modeler.get("moddle"), warning));
    const lasting = lost.filter(({ message }) => !/^(unknown attribute|unsupported document encoding)/.test(message));
    losses.push(...lasting.map(({ message }) => message.replace(/\s+/g, " ")));
  };
  modeler.on("import.parse.complete", repair);
  await modeler.importXML(drawable).finally(() => modeler.off("import.parse.complete", repair));
  return losses.length > 0 ? losses : missingElements(parse(xml), parse(await save(modeler)));
}

/**
 * bpmn-js makes a new element when one is pasted or given another trigger, and copies only what it knows. An element of
 * another kind does start bare, since the old extensions would not fit it and the panel could not remove them.
 * @param {Modeler} modeler
 */
export function keepExtensionsOfCopies(modeler) {
  /** @param {{ sourceElement: ModdleElement, targetElement: ModdleElement, propertyNames: string[] }} copy */
  const onElement = ({ sourceElement, targetElement, propertyNames }) => {
    if (sourceElement.$type !== targetElement.$type)
      return propertyNames.filter((name) => name !== "extensionElements");
    Object.assign(targetElement.$attrs, sourceElement.$attrs);
  };
  /**
   * Copies can share an extension element, since the panel replaces one and never changes it.
   * @param {{ property?: ModdleElement }} copy
   */
  const onProperty = ({ property }) => (property?.$descriptor?.isGeneric ? property : undefined);
  modeler.on("moddleCopy.canCopyProperties", BEFORE_BUILT_IN, onElement);
  modeler.on("moddleCopy.canCopyProperty", BEFORE_BUILT_IN, onProperty);
}

/** @param {Modeler} modeler */
export async function save(modeler) {
  const model = parse((await modeler.saveXML({ format: true })).xml ?? "");
  // bpmn-js writes the people of a task or process as an `expression`, which Flowable passes over.
  for (const written of model.querySelectorAll("resourceAssignmentExpression > expression")) {
    const formal = model.createElementNS(BPMN, written.nodeName.replace(/expression$/, "formalExpression"));
    formal.append(...written.childNodes);
    written.replaceWith(formal);
  }
  return serialize(model);
}

/** @typedef {{ message: string, element?: ModdleElement, property?: string, value?: string }} Warning */

/**
 * Flowable reads `errorRef="LATE"` as a code and `itemSubjectRef="xsd:string"` as a type. bpmn-js finds no element
 * with such an id, and would drop the attribute.
 * @param {Moddle} moddle
 * @param {Warning} warning
 */
function keepReference(moddle, { message, element, property, value }) {
  if (!message.startsWith("unresolved reference") || !element || !property) return false;
  const { isMany, type } = moddle.getPropertyDescriptor(element, property);
  // A stale entry in a list, or the drawing of something that is gone, changes nothing that runs.
  if (!isMany && !property.endsWith("bpmnElement")) element.set(property, moddle.create(type, { id: value }));
  return true;
}

/**
 * bpmn-js shows only what has a place, so a model without one gets the gateway's layout.
 * @param {string} xml
 */
async function withLayout(xml) {
  const model = parse(xml);
  const processes = [...model.getElementsByTagNameNS(BPMN, "process")];
  const process = processes.find((process) => process.getAttribute("isExecutable") !== "false") ?? processes[0];
  if (!process) throw new Error("this file holds no BPMN 2.0 process");
  for (const flow of model.getElementsByTagNameNS(BPMN, "sequenceFlow")) {
    flow.id ||= `flow_${crypto.getRandomValues(new Uint32Array(1))[0]}`;
  }
  /** @type {string | null} */
  const layout = await call("models/layout", { xml: serialize(model), key: process.id });
  if (layout !== null) {
    const drawings = [...model.querySelectorAll("BPMNDiagram")];
    const isOthers = (/** @type {Element} */ drawing) =>
      processes.some(
        ({ id }) => id !== process.id && id === drawing.querySelector("BPMNPlane")?.getAttribute("bpmnElement"),
      );
    const drawing = parse(layout).documentElement;
    model.documentElement.insertBefore(drawing, drawings[0] ?? null);
    drawings.filter((drawing) => !isOthers(drawing)).forEach((drawing) => drawing.remove());
  }
  return serialize(model);
}

/**
 * What bpmn-js dropped without a warning, outside the drawing.
 * @param {Document} before
 * @param {Document} after
 */
function missingElements(before, after) {
  const census = (/** @type {Document} */ model) =>
    Map.groupBy(
      model.querySelectorAll(":not(BPMNDiagram, BPMNDiagram *, incoming, outgoing)"),
      ({ localName }) => localName,
    );
  const kept = census(after);
  return [...census(before)]
    .filter(([name, all]) => all.length > (kept.get(name)?.length ?? 0))
    .map(([name]) => `<${name}>`);
}

/** @param {string} xml */
function parse(xml) {
  const model = new DOMParser().parseFromString(xml, "application/xml");
  const fault = model.querySelector("parsererror");
  if (fault) throw new Error(`this is not well-formed XML: ${(fault.querySelector("div") ?? fault).textContent}`);
  return model;
}

/**
 * Whatever encoding the file once declared, it is sent and saved as UTF-8.
 * @param {Document} model
 */
function serialize(model) {
  return `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(model.documentElement)}\n`;
}
