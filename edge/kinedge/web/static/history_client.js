// Calls the history API with the access token. Storage is per origin, so other ports can't read it.

const TOKEN_KEY = "kinedge.history.token";
const REQUEST_TIMEOUT_MS = 15000;

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Stores the token of an access link, and returns whether `link` had one.
export function storeToken(link) {
  const token = link.match(/#token=([\w-]+)/)?.[1];
  if (token) localStorage.setItem(TOKEN_KEY, token);
  return Boolean(token);
}

export async function requestJson(path, options = {}) {
  const response = await fetch(`api/history/${path}`, {
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` },
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    ...options,
  }).catch(() => {
    throw new ApiError("No connection. Check that kinedge runs, and that your SSH tunnel is open.");
  });
  if (!response.ok) throw new ApiError(await response.text(), response.status);
  return response.json();
}
