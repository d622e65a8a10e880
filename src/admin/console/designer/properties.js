// What the panel can set on each kind of element, in Flowable's vocabulary. Every change can be undone.

/** @import Modeler from "bpmn-js/lib/Modeler.js" */
/** @import Modeling from "bpmn-js/lib/features/modeling/Modeling.js" */
/** @import { Element, Moddle, ModdleElement, Shape } from "bpmn-js/lib/model/Types.js" */

/**
 * @typedef {object} Property
 * @property {string} label
 * @property {string} value
 * @property {(value: string) => void} set throws if the value will not do
 * @property {string} [hint]
 * @property {string} [example] shown while it is empty
 * @property {Record<string, string>} [choices]
 */

const FLOWABLE = "http://flowable.org/bpmn";
const NAMESPACES = [FLOWABLE, "http://activiti.org/bpmn"];
const KINDS = { "bpmn:Task": "Plain task", "bpmn:UserTask": "User task", "bpmn:ServiceTask": "Callback" };
const METHODS = { POST: "POST", GET: "GET", PUT: "PUT", PATCH: "PATCH", DELETE: "DELETE" };

export class Properties {
  /** @param {Modeler} modeler @param {Element} element */
  constructor(modeler, element) {
    this.modeler = modeler;
    this.element = element;
    /**
     * A pool stands for its process.
     * @type {ModdleElement}
     */
    this.subject = element.businessObject.processRef ?? element.businessObject;
    /** @type {Modeling} */
    this.modeling = modeler.get("modeling");
    /** @type {Moddle} */
    this.moddle = modeler.get("moddle");
  }

  /** @returns {Property[]} */
  all() {
    const { element, subject } = this;
    const isExtended = ["class", "expression", "delegateExpression"].some((name) => this.attribute(name));
    const isCallback =
      element.type === "bpmn:ServiceTask" && !isExtended && ["", "http"].includes(this.attribute("type"));
    const hasKind = Object.hasOwn(KINDS, element.type) && (isCallback || element.type !== "bpmn:ServiceTask");
    const timer = timerOf(element);
    return [
      { label: "Name", value: subject.name ?? "", set: (name) => this.rename(name) },
      { label: subject.$type === "bpmn:Process" ? "Key" : "Id", value: subject.id, set: (id) => this.setId(id) },
      ...(hasKind ? [{ label: "Kind", value: element.type, choices: KINDS, set: this.setKind.bind(this) }] : []),
      ...(element.type === "bpmn:UserTask" ? this.ofUserTask() : []),
      ...(isCallback ? this.ofCallback() : []),
      ...(element.type === "bpmn:SequenceFlow"
        ? [this.expression("Condition", subject, "conditionExpression", "Such as ${amount > 100}")]
        : []),
      ...(timer && !timer.timeDate && !timer.timeCycle
        ? [this.expression("Duration", timer, "timeDuration", "Such as PT30M or P2D")]
        : []),
    ];
  }

  /** @returns {Property[]} */
  ofUserTask() {
    /**
     * @param {string} label
     * @param {string} name
     * @param {string} example
     * @returns {Property}
     */
    const plain = (label, name, example) => ({
      label,
      example,
      value: this.attribute(name),
      set: (value) => this.setAttribute(name, value),
    });
    /** @type {Shape | undefined} */
    const event = this.element.attachers.find((/** @type {Shape} */ event) => timerOf(event)?.timeDuration);
    return [
      plain("Assignee", "assignee", "A user, or ${manager}"),
      plain("Candidate users", "candidateUsers", "Separated by commas"),
      plain("Candidate groups", "candidateGroups", "Separated by commas"),
      {
        label: "Timeout",
        example: "Such as P2D",
        hint: "Adds a timer. Draw from there what follows",
        value: (event && timerOf(event).timeDuration.body) ?? "",
        set: (duration) => this.setTimeout(event, duration),
      },
    ];
  }

  /**
   * A callback is Flowable's HTTP task, which both engines run.
   * @returns {Property[]}
   */
  ofCallback() {
    /** @param {string} name */
    const of = (name) => ({
      value: this.field(name),
      set: (/** @type {string} */ value) => this.setCallback(name, value),
    });
    return [
      { label: "Callback URL", hint: "The gateway needs --allow-host for its host", ...of("requestUrl") },
      { label: "Method", choices: METHODS, ...of("requestMethod") },
      { label: "Body", example: "May hold ${…}", ...of("requestBody") },
      { label: "Timeout", hint: "In milliseconds", ...of("requestTimeout") },
    ];
  }

  /**
   * @param {string} label
   * @param {ModdleElement} owner
   * @param {string} name
   * @param {string} example
   * @returns {Property}
   */
  expression(label, owner, name, example) {
    const set = (/** @type {string} */ body) => {
      if (body && owner[name]) this.update(owner[name], { body });
      else this.update(owner, { [name]: body ? this.child(owner, "bpmn:FormalExpression", { body }) : undefined });
    };
    return { label, example, value: owner[name]?.body?.trim() ?? "", set };
  }

  /** @param {string} name */
  rename(name) {
    // Only this way does a label appear beside an event or a flow.
    if (this.subject === this.element.businessObject)
      this.modeling.updateProperties(this.element, { name: name || undefined });
    else this.update(this.subject, { name: name || undefined });
  }

  /** @param {string} id */
  setId(id) {
    if (!/^[A-Za-z_][\w.-]*$/.test(id))
      throw new Error("an id begins with a letter, and holds only A to Z, digits, _, . and -");
    if (this.moddle.ids.assigned(id)) throw new Error("another element has this id");
    if (this.subject === this.element.businessObject) this.modeling.updateProperties(this.element, { id });
    else this.update(this.subject, { id });
  }

  /** @param {string} type */
  setKind(type) {
    /** @type {{ replaceElement(old: Element, kind: { type: string }): void }} */
    const replacer = this.modeler.get("bpmnReplace");
    replacer.replaceElement(this.element, { type });
  }

  /** @param {Shape | undefined} event @param {string} duration */
  setTimeout(event, duration) {
    if (event && !duration) return this.modeling.removeShape(event);
    const task = /** @type {Shape} */ (this.element);
    const place = { x: task.x + task.width - 20, y: task.y + task.height };
    const kind = { type: "bpmn:BoundaryEvent", eventDefinitionType: "bpmn:TimerEventDefinition" };
    const timer = timerOf(event ?? this.modeling.createShape(kind, place, task, { attach: true }));
    this.expression("", timer, "timeDuration", "").set(duration);
  }

  /** @param {string} name @param {string} value */
  setCallback(name, value) {
    if (!this.attribute("type")) {
      this.setAttribute("type", "http");
      this.setField("requestMethod", "POST");
      // Without this, Flowable takes any status for success.
      this.setField("failStatusCodes", "4XX, 5XX");
    }
    this.setField(name, value);
  }

  /** The prefixes under which the file knows Flowable's extensions. */
  prefixes() {
    const declared = Object.entries({ ...this.modeler.getDefinitions().$attrs, ...this.subject.$attrs });
    return declared
      .filter(([name, uri]) => name.startsWith("xmlns:") && NAMESPACES.includes(uri))
      .map(([name]) => name.slice("xmlns:".length));
  }

  /**
   * The name that an attribute has, or would get.
   * @param {string} name
   */
  qualified(name) {
    const names = this.prefixes().map((prefix) => `${prefix}:${name}`);
    return names.find((name) => name in this.subject.$attrs) ?? names[0] ?? `flowable:${name}`;
  }

  /** @param {string} name @returns {string} */
  attribute(name) {
    return this.subject.$attrs[this.qualified(name)] ?? "";
  }

  /** @param {string} name @param {string} value */
  setAttribute(name, value) {
    if (this.prefixes().length === 0) this.modeler.getDefinitions().$attrs["xmlns:flowable"] = FLOWABLE;
    this.update(this.subject, { [this.qualified(name)]: value || undefined });
  }

  /** @param {string} name @returns {ModdleElement | undefined} */
  fieldElement(name) {
    return this.subject.extensionElements?.values?.find(
      (/** @type {ModdleElement} */ it) => it.$type.endsWith(":field") && it.name === name,
    );
  }

  /** @param {string} name @returns {string} */
  field(name) {
    const field = this.fieldElement(name);
    return (field?.stringValue ?? field?.expression ?? field?.$children?.[0]?.$body ?? "").trim();
  }

  /** @param {string} name @param {string} value */
  setField(name, value) {
    const type = this.qualified("field");
    const namespace = this.modeler.getDefinitions().$attrs[`xmlns:${type.split(":")[0]}`] ?? FLOWABLE;
    const field = this.moddle.createAny(type, namespace, {
      name,
      [/[$#]\{/.test(value) ? "expression" : "stringValue"]: value,
    });
    const others =
      this.subject.extensionElements?.values?.filter(
        (/** @type {ModdleElement} */ it) => it !== this.fieldElement(name),
      ) ?? [];
    const values = value ? [...others, field] : others;
    this.update(this.subject, { extensionElements: this.child(this.subject, "bpmn:ExtensionElements", { values }) });
  }

  /**
   * @param {ModdleElement} parent
   * @param {string} type
   * @param {object} properties
   */
  child(parent, type, properties) {
    return Object.assign(this.moddle.create(type, properties), { $parent: parent });
  }

  /** @param {ModdleElement} target @param {object} properties */
  update(target, properties) {
    this.modeling.updateModdleProperties(this.element, target, properties);
  }
}

/** @param {Element} element @returns {ModdleElement | undefined} */
function timerOf(element) {
  return element.businessObject.eventDefinitions?.find(
    (/** @type {ModdleElement} */ it) => it.$type === "bpmn:TimerEventDefinition",
  );
}
