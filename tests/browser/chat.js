// A chat for the tests: the official AppBridge, around a sandboxed frame. The test provides `callTool`.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.heard = { messages: [], links: [], contexts: [], sizes: [], downloads: [] };

window.showApp = async ({ html, input, theme }) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.style = "border: 0; position: fixed; inset: 0; width: 100%; height: 100%";
  const capabilities = { serverTools: {}, openLinks: {}, message: { text: {} }, updateModelContext: { text: {} } };
  if (!window.lacksDownloads) capabilities.downloadFile = {};
  const hostContext = { theme, displayMode: "inline", availableDisplayModes: ["inline", "fullscreen"] };
  const bridge = (window.bridge = new AppBridge(null, { name: "chat", version: "1" }, capabilities, { hostContext }));
  const recorder = (list) => async (params) => list.push(params) && {};
  bridge.oncalltool = (params) => callTool(params.name, params.arguments);
  bridge.onmessage = recorder(heard.messages);
  bridge.onopenlink = recorder(heard.links);
  bridge.onupdatemodelcontext = recorder(heard.contexts);
  bridge.ondownloadfile = recorder(heard.downloads);
  bridge.onsizechange = recorder(heard.sizes);
  bridge.onrequestdisplaymode = async ({ mode }) => ({ mode: (heard.mode = mode) });
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(await callTool("open_browser", input));
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
};
