// Requests to the server. The token stays in the page's address, so a reload or a copied tab has it too.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** For what the browser fetches itself, such as a picture or a download. */
export function address(path, query = {}) {
  return `/api/${path}?${new URLSearchParams({ ...query, token })}`;
}

export async function send(method, path, query = {}, body = undefined, signal = undefined) {
  const options = { method, body, signal, headers: { Authorization: `Bearer ${token}` } };
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("Surefoot is not running. Start it again with surefoot web.");
  });
  if (response.status === 401) {
    throw new Error("Surefoot has been restarted. Open the new link that it printed.");
  }
  const value = await response.json().catch(() => ({ error: `The request failed (${response.status}).` }));
  if (!response.ok) throw new Error(value.error);
  return value;
}

export const get = (path, query, signal) => send("GET", path, query, undefined, signal);
export const post = (path, fields = {}) => send("POST", path, {}, JSON.stringify(fields));
