// Calls the admin API.
//
// The token lives in the tab's session storage, which only this origin can read. A cookie would also go to every other
// port of this host, Flowable's among them. Since no browser adds the token by itself, no other site can forge a call.

const TOKEN = "flowshift-admin-token";

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const session = {
  isOpen: () => sessionStorage.getItem(TOKEN) !== null,
  /** @param {string} token */
  open: (token) => sessionStorage.setItem(TOKEN, token),
  close: () => sessionStorage.removeItem(TOKEN),
};

/**
 * A path whose parts stay parts, whatever they hold.
 * @param {TemplateStringsArray} fixed
 * @param {...unknown} parts
 */
export function url(fixed, ...parts) {
  return String.raw(fixed, ...parts.map((part) => encodeURIComponent(String(part))));
}

/** @param {string} path @param {unknown} [body] makes it a POST */
export async function send(path, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}`, "Content-Type": "application/json" };
  const request = body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => {
    throw new Refusal(0, "the gateway does not answer");
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Refusal(response.status, problem.error ?? `the gateway answered ${response.status}`);
  }
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {unknown} [body]
 * @returns {Promise<T>}
 */
export async function call(path, body) {
  return (await send(path, body)).json();
}
