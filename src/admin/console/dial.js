// The control for the share of a definition's new instances that start natively.

import { Refusal, call, url } from "./api.js";
import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { ask, button, identity, meter, notice, prose, titleOf } from "./widgets.js";

/** @import { Detail, Standing, Status } from "./types.js" */

const PRESETS = [0, 1, 5, 25, 50, 100];

/**
 * @param {Standing} definition
 * @param {Status} status
 * @param {() => void} onChanged
 */
export function dial(definition, status, onChanged) {
  const { route, step, evidence } = definition;
  if (!evidence) return null;
  const percent = route?.percent ?? 0;
  const barred =
    (!status.mayOwn && "Owning instances needs Redis: restart the gateway with --redis") ||
    (step === "blocked" && percent === 0 && "A blocked definition stays on Flowable");
  const control = button("", () => open(definition, onChanged), {
    className: route?.applies === false && percent > 0 ? "dial held" : "dial",
    name: `dial ${definition.id}`,
    ariaLabel: `${percent}% of ${titleOf(definition)} starts natively. Change`,
    title: barred || "Change the share of new instances that start natively",
    disabled: Boolean(barred),
  });
  return fill(control, meter(percent, "native"), h("span", "percent", `${percent}%${route?.ramping ? " ↗" : ""}`));
}

/** @param {Standing} definition @param {() => void} onChanged */
function open(definition, onChanged) {
  const { key, tenant, route, evidence } = definition;
  const flow = Boolean(route?.standIn);
  let needsForce = flow || evidence?.verdict !== "ready";

  const oninput = (/** @type {Event} */ event) => show(/** @type {HTMLInputElement} */ (event.target).value);
  const range = { min: "0", max: "100", step: "1", oninput };
  const slider = h("input", { type: "range", ariaLabel: "Share", ...range });
  const percent = h("input", { type: "number", ariaLabel: "Percent", required: true, autofocus: true, ...range });
  const [ramp, force] = [h("input", { type: "checkbox", checked: route?.ramping }), h("input", { type: "checkbox" })];
  const ramping = h("label", "check", ramp, "Ramp up by itself while errors and latency hold");
  const reasons = h("ul");
  const doubt = notice(
    "warning",
    h(
      "strong",
      {},
      flow ? "The evidence is about the BPMN, and a JSON flow runs in its place." : "This version is not ready.",
    ),
    reasons,
    h("label", "check", force, "Send it new instances anyway"),
  );
  const [effect, confirm] = [h("p"), h("button", "primary")];

  /** @param {string} value */
  function show(value) {
    const share = Number(value);
    slider.value = value;
    if (percent.value !== value) percent.value = value;
    force.required = needsForce && share > 0;
    doubt.hidden = !force.required;
    ramping.hidden = share <= 0 || share >= 100;
    confirm.textContent = `Set to ${share}%`;
    effect.textContent =
      `${share === 0 ? "No" : share === 100 ? "All" : `${share}% of`} new instances will start on the ` +
      "native engine. Running instances stay where they are.";
  }

  /** The overview has only the first reason, and the evidence may have changed since it was drawn. */
  async function learnReasons() {
    /** @type {Detail} */
    const { evidence } = await call(url`definitions/${definition.id}`);
    needsForce = flow || evidence?.verdict !== "ready";
    fill(reasons, !flow && evidence?.missing.map((reason) => h("li", {}, prose(reason))));
    show(percent.value);
  }

  async function submit() {
    const forced = force.required && force.checked;
    const change = {
      key,
      tenant,
      percent: percent.valueAsNumber,
      ramp: ramp.checked,
      flow,
      force: forced,
      by: "console",
    };
    await call("routes", { ...change, version: definition.id }).catch(async (error) => {
      if (error instanceof Refusal && error.status === 409) await learnReasons();
      throw error;
    });
    onChanged();
  }

  show(String(route?.percent ?? 0));
  const last = route && ` · set to ${route.percent}% on ${moment(route.changed)} by ${route.origin}`;
  ask(
    titleOf(definition),
    [
      h("p", "second", identity(definition), last),
      h("div", "share", slider, percent, "%"),
      h(
        "div",
        "presets",
        PRESETS.map((preset) => button(`${preset}%`, () => show(String(preset)))),
      ),
      effect,
      ramping,
      doubt,
    ],
    confirm,
    submit,
  );
  // If this fails so will the change, which then says why.
  learnReasons().catch(() => {});
}
