// One person's score for each label, against its threshold.

import { createElement, createLabel, formatAge, getElement, setText, syncChildren } from "./dom.js";

// `person` may be undefined. `now` is on the daemon's monotonic clock.
export function showScores(thresholds, person, now) {
  const rows = syncChildren(getElement("scores"), thresholds, createRow);
  rows.forEach((row, index) => {
    const [label, threshold] = thresholds[index];
    const peak = person?.peaks[index];
    const isActive = person?.activity === label;
    row.style.setProperty("--score", person?.scores[index] ?? 0);
    row.style.setProperty("--peak", peak?.score ?? 0);
    row.classList.toggle("fired", isActive || now < peak?.highlighted_until);
    row.classList.toggle("suppressed", Boolean(peak?.suppression_reason));
    setText(row.querySelector(".peak"), peak?.score.toFixed(2) ?? "–");
    setText(row.querySelector(".outcome"), isActive ? "active" : describePeak(peak, threshold, now));
  });
}

function createRow([label, threshold]) {
  const row = createElement(
    "li",
    "",
    createLabel(label),
    createElement("span", "meter", createElement("span", "track"), createElement("span", "outcome")),
    createElement("span", "peak"),
    createElement("span", "threshold muted", threshold.toFixed(2)),
  );
  row.style.setProperty("--threshold", threshold);
  return row;
}

function describePeak(peak, threshold, now) {
  if (peak?.fired_at === undefined) return peak?.suppression_reason ?? "";
  const cause = peak.score < threshold - 0.001 ? ", by a correction" : "";
  return `fired ${formatAge(now - peak.fired_at)}${cause}`;
}
