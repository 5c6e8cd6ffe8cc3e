// Formats dates, numbers and names for people to read.

import { pathOf } from "./sources.js";

export const KINDS = { note: "Note", document: "Document", message: "Message" };
// Creating a format takes far longer than using it.
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
const DAY_AND_YEAR = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", year: "numeric" });

export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function shortDay(iso) {
  const date = dateOf(iso);
  const format = date.getFullYear() === new Date().getFullYear() ? DAY : DAY_AND_YEAR;
  return isNaN(date) ? "" : format.format(date);
}

/** An undated message has only the date of its file, which is not shown. */
export const dayOf = (item) => (item.undated ? "No date" : shortDay(item.date));

export function dateAndTime(iso) {
  const date = dateOf(iso);
  const timeStyle = iso.includes(":") ? "short" : undefined;
  return isNaN(date) ? "" : date.toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

// JavaScript reads a bare day as UTC, which is the day before in the Americas.
const dateOf = (iso) => new Date(iso.includes(":") ? iso : `${iso}T00:00`);

export function daysAgo(days) {
  const date = new Date();
  date.setDate(date.getDate() - days);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export function fileSize(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const isMail = (id) => id.startsWith("mail:");
export const nameOf = (id) => pathOf(id).replace(/\/$/, "").split("/").pop().replace(/\.md$/i, "");
export const folderOf = (id) => (isMail(id) ? "Mail" : pathOf(id).split("/").slice(0, -1).join(" / "));
