// The history page: access, filters and pagination.

import { createElement, getElement, setText } from "./dom.js";
import { ApiError, requestJson, storeToken } from "./history_client.js";
import { createEntryRow, updateAges } from "./history_entry.js";

const PAGE_SIZE = 50;
const PANEL_BY_STATUS = { 401: "sign-in", 501: "disabled" };

const filters = getElement("filters").elements;
// The current filters' query, and how far it has been read. A response for an older one is dropped.
let listing = null;
let clockOffsetSeconds = 0;

// Entries are stamped with the device's Unix time, which may differ from the browser's.
const getDeviceTime = () => Date.now() / 1000 + clockOffsetSeconds;

function showPanel(visibleId) {
  for (const id of ["disabled", "sign-in", "browser"]) getElement(id).hidden = id !== visibleId;
}

// Wraps an async `action`, so that a failed request is shown on the page.
function handleErrors(action) {
  return async (...parameters) => {
    setText(getElement("error"), "");
    try {
      await action(...parameters);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const panel = PANEL_BY_STATUS[error.status];
      showPanel(panel ?? "browser");
      if (!panel) setText(getElement("error"), error.message);
    }
  };
}

const reloadEntries = handleErrors(async () => {
  for (const field of document.querySelectorAll(".range")) field.hidden = filters.period.value !== "custom";
  const ownListing = (listing = { lastDay: null });
  const { labels, reasons, now } = await requestJson("metadata");
  if (ownListing !== listing) return;
  clockOffsetSeconds = now - Date.now() / 1000;
  showLabelOptions(labels);
  showPanel("browser");
  Object.assign(listing, { query: buildQuery(), context: { reasons, getDeviceTime, handleErrors } });
  await loadNextPage();
});

function showLabelOptions(labels) {
  const selected = filters.label.value;
  filters.label.length = 1;
  for (const label of new Set([...labels, selected].filter(Boolean))) {
    filters.label.add(new Option(label, label, false, label === selected));
  }
}

function buildQuery() {
  const query = new URLSearchParams({ limit: PAGE_SIZE });
  const { period, since, until, label, kind } = filters;
  if (period.value === "custom") {
    if (since.value) query.set("since", new Date(since.value) / 1000);
    if (until.value) query.set("until", new Date(until.value) / 1000 + 60); // its whole minute
  } else if (period.value) {
    query.set("since", getDeviceTime() - period.value);
  }
  if (label.value) query.set("label", label.value);
  if (kind.value === "marked") query.set("marked_only", true);
  else if (kind.value) query.set("kind", kind.value);
  return query;
}

async function loadNextPage() {
  const [ownListing, list, button] = [listing, getElement("entries"), getElement("load-older")];
  if (!ownListing.query) return;
  button.disabled = true;
  const entries = await requestJson(`entries?${ownListing.query}`).finally(() => (button.disabled = false));
  if (ownListing !== listing) return;
  if (!listing.query.has("before_id")) list.replaceChildren();
  for (const entry of entries) {
    const day = new Date(1000 * entry.time).toLocaleDateString([], { dateStyle: "full" });
    if (day !== listing.lastDay) list.append(createElement("li", "day muted", day));
    list.append(createEntryRow(entry, listing.context));
    listing.lastDay = day;
    listing.query.set("before_id", entry.id);
  }
  getElement("no-entries").hidden = list.hasChildNodes();
  button.hidden = entries.length < PAGE_SIZE;
}

function openLocation() {
  // The token is removed from the address bar, so that a bookmark or screenshot doesn't hold it.
  if (storeToken(location.hash)) history.replaceState(null, "", location.pathname);
  reloadEntries();
}

getElement("sign-in-form").onsubmit = async (event) => {
  event.preventDefault();
  storeToken(getElement("link").value);
  event.target.reset();
  await reloadEntries();
  if (!getElement("sign-in").hidden) setText(getElement("error"), "That link is incomplete or has expired.");
};
getElement("filters").onchange = reloadEntries;
getElement("filters").onsubmit = (event) => {
  event.preventDefault();
  reloadEntries();
};
getElement("load-older").onclick = handleErrors(loadNextPage);
setInterval(() => updateAges(getDeviceTime()), 1000);
addEventListener("hashchange", openLocation);
openLocation();
