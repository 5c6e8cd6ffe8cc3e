// Talks to the host that shows the page: a chat, through the MCP Apps protocol, or a browser tab of `pkb ui`. Both
// classes have `start`, `callTool`, `openLink`, and `can`, which lists the host's other capabilities.

const DEFAULT_TIMEOUT_SECONDS = 120;
const METHOD_NOT_FOUND = { code: -32601, message: "Method not found" };

/** The call did not reach pkb, or its answer did not come back. */
export class Unreachable extends Error {}

class ChatHost {
  can = {};
  context = {};
  #waiting = new Map();
  #lastId = 0;
  #ready;

  /** `onOpen` gets the arguments of `open_browser`, and `onContext` each change of theme or size. */
  start({ onOpen, onContext }) {
    const changeContext = (change) => onContext(Object.assign(this.context, change));
    const handlers = {
      "ui/notifications/tool-input": (params) => onOpen(params.arguments ?? {}),
      "ui/notifications/host-context-changed": changeContext,
      "ui/resource-teardown": () => {},
      ping: () => {},
    };
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.#receive(data, handlers);
    });
    this.#ready = this.#initialize().then(changeContext);
  }

  async #initialize() {
    const { hostCapabilities, hostContext } = await this.request("ui/initialize", {
      protocolVersion: "2026-01-26",
      appInfo: { name: "pkb", version: document.documentElement.dataset.version },
      appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
    });
    this.can = hostCapabilities ?? {};
    this.notify("ui/notifications/initialized", {});
    return hostContext;
  }

  callTool(name, args) {
    const answer = this.#ready.then(() => this.request("tools/call", { name, arguments: args }));
    return answer.catch((error) => {
      throw new Unreachable(`The chat cannot reach pkb: ${error.message}`);
    });
  }

  async openLink(url) {
    if ((await this.request("ui/open-link", { url })).isError) throw new Error(`The chat did not open ${url}`);
  }

  /** Offers a file to the chat, and returns whether it was saved. The user may decline. */
  async saveFile({ name, data_url: address }) {
    const [, mimeType, blob] = address.match(/^data:([^;]*);base64,(.*)/);
    const resource = { uri: `file:///${encodeURIComponent(name)}`, mimeType, blob };
    return !(await this.request("ui/download-file", { contents: [{ type: "resource", resource }] })).isError;
  }

  async say(text) {
    const { isError } = await this.request("ui/message", { role: "user", content: [{ type: "text", text }] });
    if (isError) throw new Error("The chat did not take the message.");
  }

  request(method, params) {
    return new Promise((resolve, reject) => {
      this.#waiting.set(++this.#lastId, { resolve, reject });
      this.#post({ id: this.#lastId, method, params });
    });
  }

  notify(method, params) {
    this.#post({ method, params });
  }

  #post(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  #receive({ id, method, params, result, error }, handlers) {
    if (method) {
      handlers[method]?.(params);
      if (id === undefined) return;
      this.#post(method in handlers ? { id, result: {} } : { id, error: METHOD_NOT_FOUND });
    } else {
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) waiting?.reject(new Error(error.message));
      else waiting?.resolve(result);
    }
  }
}

class TabHost {
  can = {};

  start({ onOpen }) {
    // The token comes in the URL's fragment, which no request carries, and is removed from the address bar at once. It
    // is stored for the other tabs of this origin, which includes the port.
    const { token, ...opening } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    addEventListener("popstate", (event) => {
      if (!new URLSearchParams(location.hash.slice(1)).has("token")) return;
      event.stopImmediatePropagation();
      location.reload();
    });
    if (!token) return;
    localStorage.token = token;
    history.replaceState(null, "", opening.id ? `#${new URLSearchParams(opening)}` : location.pathname);
    if (!opening.id) onOpen(opening);
  }

  callTool(name, args) {
    return this.#post(`tools/${name}`, args);
  }

  async download(id) {
    const { address } = await this.#post(`originals?${new URLSearchParams({ id })}`, {});
    Object.assign(document.createElement("a"), { href: address, download: "" }).click();
  }

  async #post(path, args) {
    const headers = { Authorization: `Bearer ${localStorage.token}`, "Content-Type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(args) }).catch(() => {
      throw new Unreachable("pkb does not answer. Run `pkb ui` again, and open the address that it prints.");
    });
    if (!response.ok) throw new Unreachable(await response.text());
    return response.json();
  }

  async openLink(url) {
    open(url, "_blank", "noopener,noreferrer");
  }
}

export const inChat = parent !== window;
export const host = inChat ? new ChatHost() : new TabHost();

/** Calls one of pkb's tools. A tool error is thrown with its message. */
export async function call(name, args = {}, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS) {
  // The round trip through JSON drops the arguments that are undefined.
  const result = await withTimeout(host.callTool(name, JSON.parse(JSON.stringify(args))), timeoutSeconds);
  const text = result.content?.find((block) => block.type === "text")?.text;
  if (result.isError) throw new Error(text?.replace(/^Error executing tool \w+: /, "") ?? `${name} failed.`);
  return result.structuredContent ?? JSON.parse(text);
}

/** Adds a timeout to a call, since a chat that has lost its server may never answer. */
function withTimeout(answer, seconds) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Unreachable("pkb does not answer.")), 1000 * seconds);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
