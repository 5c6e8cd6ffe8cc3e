// Shows plain text with the matches that the server has marked.

import { h } from "./dom.js";

/** Every second piece is a match. */
export const marked = (pieces) => pieces.map((piece, index) => (index % 2 ? h("mark", {}, piece) : piece));

/** Every second run of pieces is struck out. */
export const struckOut = (runs) => runs.map((run, index) => (index % 2 ? h("s", {}, marked(run)) : marked(run)));
