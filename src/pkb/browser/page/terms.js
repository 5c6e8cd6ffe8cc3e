// Translates the names of tools, which pkb's messages put between backticks for the model, into the page's terms.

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
/** The tools that have no counterpart on the page. */
const ASSISTANT_ONLY_TOOLS = ["edit", "fetch", "grep", "move", "rename", "sql", "write"];

/**
 * Returns the term for a name, or false for a command or a setting, which a person types as it is. `before` is the
 * message up to the name, and decides the capital letter.
 */
export function termFor(name, before) {
  const term = ASSISTANT_ONLY_TOOLS.includes(name) ? "your assistant" : Object.hasOwn(TERMS, name) && TERMS[name];
  return term && /(^|[.?!] )$/.test(before) ? term[0].toUpperCase() + term.slice(1) : term;
}
