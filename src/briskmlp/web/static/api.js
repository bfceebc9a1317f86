// Talking to the server. A failure is thrown as a Refusal, with words fit to show.

export class Refusal extends Error {}

/** GET, or POST a body, unless another method is given. */
export async function call(path, { query = {}, body, method = body ? "POST" : "GET" } = {}) {
  const url = `api/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method, body }).catch(() => {
    throw new Refusal("The server does not answer. Is briskmlp draw still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(error);
}

export const ask = async (path, options) => (await call(path, options)).json();

/** A canvas as the bytes of a PNG. Not by toBlob, which waits for the browser to be idle. */
export function png(canvas) {
  return Uint8Array.from(atob(canvas.toDataURL().split(",")[1]), (byte) => byte.charCodeAt(0));
}
