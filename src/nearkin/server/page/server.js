// Calling the server, and what this tab remembers.

/** The tab's own storage, which ends with it. A browser may forbid it, and a text may not fit. */
const memory = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(`nearkin ${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.removeItem(`nearkin ${key}`);
      if (value !== null) sessionStorage.setItem(`nearkin ${key}`, JSON.stringify(value));
    } catch {
      // The page works on, and forgets at a reload.
    }
  },
};

const UNREACHABLE = "The server does not answer. Check that it is still running, and try again.";
const REFUSALS = {
  401: "That is not this server's token.",
  403: "The server does not allow this. It may have been started again with other settings.",
  413: "That is more than the server takes at once.",
  503: "Nothing was changed, as the server could not save the model's file. Tell whoever runs it.",
};
// These carry words for a person. Any other may be a proxy's, or a fault of the server.
const EXPLAINED = [409, 422, 429];

/** A failure, in plain words. Its `status` is 0 if the server was not reached. */
class Refusal extends Error {
  constructor(status, detail) {
    const fallback = `The server could not answer (error ${status}). Try again, or tell whoever runs it.`;
    super(REFUSALS[status] ?? detail ?? (status ? fallback : UNREACHABLE));
    this.status = status;
  }
}

const server = {
  token: memory.get("token"),
  onLocked() {},

  /** Gives the answer, or null for "not modified". A `Blob` is sent as it is, and all else as JSON. */
  async call(path, body, { signal, headers = {} } = {}) {
    const isFile = body instanceof Blob;
    const request = {
      method: body ? "POST" : "GET",
      body: isFile ? body : JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
      headers: {
        "Content-Type": isFile ? "application/octet-stream" : "application/json",
        ...(this.token && { Authorization: `Bearer ${this.token}` }),
        ...headers,
      },
      signal,
    };
    const response = await fetch(path, request).catch(() => null);
    const answer = await response?.json().catch(() => null);
    signal?.throwIfAborted();
    const status = response?.status ?? 0;
    if (status === 304 || (response?.ok && answer)) return answer;
    if (status === 401) this.onLocked();
    throw new Refusal(response?.ok ? 0 : status, EXPLAINED.includes(status) ? answer?.detail : null);
  },
};

/** A line of requests of which only the last counts, so that a slow reply never overtakes it. */
class Latest {
  #controller = new AbortController();

  cancel() {
    this.#controller.abort();
    this.#controller = new AbortController();
  }

  /** Calls `done` with the answer or `failed` with the refusal; or neither, once cancelled. */
  async call(path, body, { done, failed, headers }) {
    this.cancel();
    const { signal } = this.#controller;
    const outcome = await server.call(path, body, { signal, headers }).catch((error) => error);
    if (signal.aborted) return;
    await (outcome instanceof Error ? failed(outcome) : done(outcome));
  }
}
