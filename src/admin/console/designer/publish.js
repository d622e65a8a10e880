// Deploys the draft, or saves it as a file.

import { call } from "../api.js";
import { h } from "../dom.js";
import { ask, field } from "../widgets.js";

/** @typedef {{ xml: string, key: string }} Draft */
/** @typedef {{ id: string, key: string, version: number }} Deployed */

/**
 * @param {Draft} draft
 * @param {string} tenant
 * @param {boolean} toFlowable
 * @param {(deployed: Deployed[], tenant: string) => void} onDeployed
 */
export function deploy({ xml, key }, tenant, toFlowable, onDeployed) {
  const tenantInput = h("input", { value: tenant });
  const user = h("input", { required: true, autocomplete: "off", autofocus: true });
  const password = h("input", { type: "password", required: true, autocomplete: "off" });
  const fields = [
    h(
      "p",
      {},
      `It becomes the latest version${toFlowable ? " on Flowable" : ""}, and new instances start on it at once.`,
    ),
    toFlowable && [field("Flowable user", user), field("Password", password, "Sent once to Flowable, and not kept.")],
    field("Tenant", tenantInput, "Optional"),
  ];
  ask(`Deploy ${key}`, fields, h("button", "primary", "Deploy"), async () => {
    const [tenant, login] = [tenantInput.value.trim(), toFlowable ? `${user.value}:${password.value}` : undefined];
    onDeployed(await call("models/deploy", { xml, tenant, login }), tenant);
  });
}

/** @param {Draft} draft */
export function download({ xml, key }) {
  const href = URL.createObjectURL(new Blob([xml], { type: "application/xml" }));
  h("a", { href, download: `${key}.bpmn20.xml` }).click();
  URL.revokeObjectURL(href);
}
