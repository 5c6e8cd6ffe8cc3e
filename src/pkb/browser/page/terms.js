// pkb's messages are for the model too, and name its tools between backticks. This is what they are to a person.

const TERMS = {
  browse: "the folder tree",
  download_document: "the download button",
  history: "History",
  links: "the list of backlinks",
  outside: "outside changes",
  search: "the search box",
  status: "the Index page",
  undo: "Undo",
  version: "version",
  view_image: "the picture view",
};
/** The tools that the page has no counterpart of. */
const ASSISTANTS_OWN = ["edit", "fetch", "grep", "move", "rename", "sql", "write"];

/** Nothing for a command or a setting, which a person types as it is. `before` is the message up to it. */
export function termFor(name, before) {
  const term = ASSISTANTS_OWN.includes(name) ? "your assistant" : Object.hasOwn(TERMS, name) && TERMS[name];
  return term && /(^|[.?!] )$/.test(before) ? term[0].toUpperCase() + term.slice(1) : term;
}
