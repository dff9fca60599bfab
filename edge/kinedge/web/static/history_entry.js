// One row of the history: its summary, its mark buttons, and its clip when expanded.

import { createClipPlayer } from "./clip_player.js";
import { createElement, createLabel, formatAge, formatClockTime, setText } from "./dom.js";
import { requestJson } from "./history_client.js";

const MARKS_BY_KIND = {
  action: ["right", "wrong"],
  near_miss: ["wrong", "missed"],
  fall: ["right", "wrong"],
};

// `context` has `reasons` (their descriptions), `getDeviceTime` and `handleErrors`.
export function createEntryRow(entry, { reasons, getDeviceTime, handleErrors }) {
  const summary = createSummary(entry, reasons, getDeviceTime());
  const markControls = createElement("div", "marks");
  const details = createElement("div", "details");
  const row = createElement("li", `entry ${entry.kind.replace("_", "-")}`, summary, markControls, details);

  const setMark = handleErrors(async (mark, label = null) => {
    const body = JSON.stringify({ mark, label });
    showMark(await requestJson(`entries/${entry.id}/mark`, { method: "PUT", body }));
    markControls.querySelector("button").focus();
  });
  const showMark = ({ mark, mark_label }) => {
    const suffix = mark_label && mark_label !== entry.label ? [": ", createLabel(mark_label)] : [];
    const controls = mark
      ? [createElement("strong", `mark ${mark}`, mark, ...suffix), createButton("undo", () => setMark(null))]
      : MARKS_BY_KIND[entry.kind].map((name) => createButton(name, () => setMark(name)));
    markControls.replaceChildren(...controls);
  };
  summary.onclick = handleErrors(async () => {
    const wasExpanded = summary.ariaExpanded === "true";
    collapseEntries();
    if (wasExpanded) return;
    summary.ariaExpanded = true;
    const clip = await requestJson(`entries/${entry.id}/clip`);
    if (summary.ariaExpanded !== "true") return;
    details.replaceChildren(createClipPlayer(clip, entry.label), createFooter(entry, clip, setMark));
    row.scrollIntoView({ block: "nearest" });
  });
  showMark(entry);
  return row;
}

export function updateAges(now) {
  for (const age of document.querySelectorAll(".age")) setText(age, formatAge(now - age.dataset.time));
}

function collapseEntries() {
  for (const summary of document.querySelectorAll('.summary[aria-expanded="true"]')) {
    summary.ariaExpanded = false;
    summary.parentElement.querySelector(".details").replaceChildren();
  }
}

function createSummary({ time, kind, label, score, threshold, person, reason }, reasons, now) {
  const scoreText = score === null ? "" : `${score.toFixed(2)} / ${threshold.toFixed(2)} · `;
  const age = createElement("span", "age", formatAge(now - time));
  age.dataset.time = time;
  const outcome = kind === "near_miss" ? `not fired: ${reasons[reason] ?? reason}` : "";
  const summary = createElement(
    "button",
    "summary",
    createElement("span", "title", createElement("time", "muted", formatClockTime(new Date(1000 * time))), " ", createLabel(label)),
    createElement("small", "muted", scoreText, createElement("bdi", "", `person ${person}`), " · ", age),
    createElement("small", "reason", outcome),
  );
  summary.ariaExpanded = false;
  return summary;
}

function createFooter(entry, clip, setMark) {
  const model = createElement("small", "muted", "Model: ", createElement("bdi", "", entry.model));
  if (entry.kind === "fall") {
    return createElement("footer", "", createElement("small", "muted", "A mark never silences fall alerts."));
  }
  const otherLabels = clip.series.map(({ label }) => label).filter((label) => label !== entry.label);
  const options = otherLabels.map((label) => new Option(label, label));
  const select = createElement("select", "", new Option("It was another gesture…", ""), ...options);
  select.ariaLabel = "The gesture that was really made";
  const saveButton = createButton("mark as missed", () => setMark("missed", select.value));
  saveButton.hidden = true;
  select.onchange = () => (saveButton.hidden = select.value === "");
  return createElement("footer", "", select, saveButton, model);
}

function createButton(text, onClick) {
  const button = createElement("button", "", text[0].toUpperCase() + text.slice(1));
  button.onclick = onClick;
  return button;
}
