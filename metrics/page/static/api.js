// The key lasts as long as the tab, and travels only in a header.
export const key = {
  get: () => sessionStorage.getItem("key") ?? "",
  set: (/** @type {string} */ value) => sessionStorage.setItem("key", value),
};

/** An answer in which the proxy said no. */
export class Refusal extends Error {}

/** @param {string} path */
async function get(path) {
  const headers = new Headers();
  // Headers carry bytes, and other clients send a key as UTF-8.
  if (key.get()) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(key.get()))}`);
  const response = await fetch(path, { headers });
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.error);
  return body;
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "the proxy does not answer");

/** @returns {Promise<Session[]>} */
export const sessions = async () => (await get("sessions")).sessions;

/**
 * @param {string} query a session's, or empty for all
 * @param {string} limit
 * @returns {Promise<Receipts>}
 */
export const receipts = (query, limit) => get(`receipts?limit=${limit}&${query}`);

/**
 * @param {number} turn
 * @returns {Promise<Message[]>}
 */
export const prompts = async (turn) => (await get(`prompts/${turn}`)).messages;
