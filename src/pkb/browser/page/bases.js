// Shows an Obsidian base as a sortable table, whether it is a file of its own or embedded in a note.

import { errorState, h, icon, notice, setChildren } from "./dom.js";
import { call } from "./host.js";
import { paged } from "./paging.js";
import { capturePosition, restorePosition } from "./position.js";
import { prose } from "./prose.js";
import { events, memory, refresh } from "./router.js";
import { indexingBar } from "./status.js";
import { counted, isMail } from "./formatting.js";

export const isBase = ({ id }) => /\.base$/i.test(id) && !isMail(id);

export async function baseBody({ id }, route, state) {
  return h("div.base", {}, await baseTable({ id }, state, refresh));
}

/** A base inside a note. It reloads itself, since its rows can change while the note stays the same. */
class EmbeddedBase extends HTMLElement {
  #asked = 0;

  connectedCallback() {
    this.subject = { ...this.parentElement.dataset };
    this.state = memory.view[JSON.stringify(this.subject)] ??= {};
    this.style.minHeight = `${this.state.height ?? 0}px`;
    events.addEventListener("changed", this.draw);
    this.draw();
  }

  disconnectedCallback() {
    events.removeEventListener("changed", this.draw);
  }

  draw = async () => {
    const asked = ++this.#asked;
    const table = await baseTable(this.subject, this.state, this.draw).catch((error) => errorState(error, this.draw));
    const content = h("div", {}, table);
    if (asked !== this.#asked || content.isEqualNode(this.firstChild)) return;
    const place = capturePosition(this);
    setChildren(this, content).style.minHeight = "";
    restorePosition(this, place);
    this.state.height = this.offsetHeight;
  };
}
customElements.define("embedded-base", EmbeddedBase);

async function baseTable({ id, base, view }, state, redraw) {
  const choose = (choice) => {
    state.choice = choice;
    redraw();
  };
  const choice = state.choice ?? { view };
  const body = h("tbody", {});
  let first, group;
  const more = await paged(state, "More rows", async (cursor) => {
    const page = await call("browser_base", { id, base, ...choice, cursor });
    first ??= page;
    for (const row of page.rows) {
      const heading = page.group_by && groupRow(page, row.group);
      if (heading && !heading.isEqualNode(group)) {
        body.append(heading);
        group = heading;
      }
      const cells = row.cells.map((cell) => h("td", { dir: "auto" }, prose(cell)));
      body.append(h("tr", {}, cells));
    }
    return { cursor: page.next_cursor };
  });
  const bar = baseBar(first, choose);
  if (first.problem) return [bar, notice(first.problem), first.source && h("pre", {}, first.source)];
  const heads = first.columns.map((column) => columnHead(column, choice, choose));
  const sums = first.columns.map(({ summary, summary_value }) =>
    h("td", {}, summary && [h("small", {}, summary), prose(summary_value)]),
  );
  const foot = first.columns.some(({ summary }) => summary) && h("tfoot", {}, h("tr", {}, sums));
  const table = h("table", {}, h("thead", {}, h("tr", {}, heads)), body, foot);
  const rows = h("div.rows", { "data-key": `rows ${base}` }, table, more);
  return [bar, notice(first.notice), indexingBar(first.indexing), rows];
}

function baseBar({ views, view, total, matching, problem }, choose) {
  const options = [...new Set([...views, view])].map((name) =>
    h("option", { value: name, selected: name === view }, name),
  );
  const onchange = ({ target }) => choose({ view: target.value });
  const count = counted(total, "row") + (matching ? `, of ${matching.toLocaleString()} that match` : "");
  const menu = view && h("select.button", { "aria-label": "View", onchange }, options);
  return h("header", {}, menu, !problem && h("small", {}, count));
}

/** Each click sorts by the column: first ascending, then descending, and then in the view's own order. */
function columnHead({ property, label }, { view, sort, descending }, choose) {
  const isSorted = sort === property;
  const next = isSorted && descending ? { view } : { view, sort: property, descending: isSorted };
  const button = h("button", { onclick: () => choose(next) }, label, icon("right"));
  return h("th", { scope: "col", "aria-sort": isSorted && (descending ? "descending" : "ascending") }, button);
}

function groupRow({ columns, group_by }, group) {
  const name = [h("small", {}, group_by), prose(group || "None")];
  return h("tr.group", {}, h("th", { colspan: columns.length }, name));
}
