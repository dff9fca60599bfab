// The live view: renders the latest state that the daemon has streamed.

import {
  createElement, createLabel, formatAge, formatClockTime, getElement, setText, syncChildren,
} from "./dom.js";
import { showScores } from "./scores.js";
import { drawStage } from "./stage.js";

const HEARTBEAT_TIMEOUT_MS = 4000;
const FALL_DESCRIPTIONS = { fallen: "has fallen", still_down: "is still down", recovered: "recovered" };
const EMPTY_SCENE = { people: [], falls: [] };
const DISCONNECTED = {
  state: "no connection, retrying",
  remedy: "Check that kinedge runs with --view, and that your SSH tunnel is open.",
};
const TIMED_OUT = { state: "the daemon is silent", remedy: "Check its log: journalctl -u kinedge" };

let scene = EMPTY_SCENE;
let status = { state: "connecting", isOnline: true };
let thresholds = [];
let recentEntries = [];
let selectedPersonId = null;
let clockOffsetSeconds = 0;
let eventSource = null;
let heartbeatTimer = null;
const pendingRenders = new Set();

const getDaemonTime = () => performance.now() / 1000 + clockOffsetSeconds;
const isPresent = (person) => person.departed_at === null;

function showScene() {
  const { people, falls } = scene;
  const selected =
    people.find(({ id }) => id === selectedPersonId) ??
    people.find(isPresent) ??
    people.toSorted((a, b) => a.departed_at - b.departed_at).at(-1);
  drawStage(people);
  showPeople(people, selected);
  showScores(thresholds, selected, getDaemonTime());
  setText(getElement("scores-subject"), selected ? `person ${selected.id}` : "");
  const alerts = falls.map(({ person, state }) => `Person ${person} ${FALL_DESCRIPTIONS[state]}.`);
  setText(getElement("fall-alert"), alerts.join(" "));
  showNotice();
}

function showPeople(people, selected) {
  const keys = people.map(({ id, color_index }) => [id, color_index]);
  syncChildren(getElement("people"), keys, createPersonButton).forEach((button, index) => {
    const person = people[index];
    button.ariaPressed = person === selected;
    button.classList.toggle("departed", !isPresent(person));
    setText(button.lastChild, describePerson(person));
  });
}

function createPersonButton([id, colorIndex]) {
  const button = createElement("button", "", createPersonName(id, colorIndex), createElement("span", "muted"));
  button.onclick = () => {
    selectedPersonId = id;
    showScene();
  };
  return button;
}

function createPersonName(id, colorIndex) {
  return createElement("bdi", `person color-${colorIndex}`, createElement("span", "", "person "), id);
}

function describePerson({ departed_at, joints, posture, activity, distance, is_armed }) {
  if (departed_at !== null) return `left ${formatAge(getDaemonTime() - departed_at)}`;
  const visibility = Object.keys(joints).length > 0 ? "partly hidden" : "out of view";
  return [
    posture !== "unknown" && posture,
    activity !== "none" && activity,
    is_armed && "armed",
    distance === null ? visibility : `${distance.toFixed(1)} m`,
  ].filter(Boolean).join(" · ");
}

// With nobody to draw, the stage says why.
function showNotice() {
  const { state, remedy, isOnline, isTracking } = status;
  getElement("notice").hidden = isOnline && scene.people.some(isPresent);
  setText(getElement("notice-reason"), isTracking ? "Nobody in view" : state);
  setText(getElement("notice-remedy"), remedy ?? "");
}

function showRecentEntries() {
  const showsNearMisses = getElement("show-near-misses").checked;
  const entries = recentEntries.filter(({ kind }) => showsNearMisses || kind !== "near_miss");
  const now = getDaemonTime();
  getElement("no-events").hidden = entries.length > 0;
  syncChildren(getElement("events"), entries, createEntryRow).forEach((row, index) =>
    setText(row.querySelector("time"), formatAge(now - entries[index].time)),
  );
}

function createEntryRow({ kind, time, person, color_index, label, score, suppression_reason }) {
  const timeElement = createElement("time", "muted");
  timeElement.title = formatClockTime(new Date(Date.now() - 1000 * (getDaemonTime() - time)));
  const title = createLabel(kind === "fall" ? label.replace("_", " ") : label);
  const reason = suppression_reason ? ` not fired: ${suppression_reason}` : "";
  return createElement(
    "li",
    kind.replace("_", "-"),
    timeElement,
    createElement("span", "", title, createElement("small", "reason", reason)),
    createPersonName(person, color_index),
    createElement("span", "score", score?.toFixed(2) ?? ""),
  );
}

function showHealth({ health, remedy, is_tracking }) {
  const formatLatency = (ms) => (ms === undefined ? "–" : `${ms.toFixed(1)} ms`);
  const texts = {
    identity: `${health.device} · ${health.model}`,
    fps: `${health.fps.toFixed(1)} Hz`,
    dropped: `${health.dropped}`,
    p50: formatLatency(health.latency_ms?.p50),
    p99: formatLatency(health.latency_ms?.p99),
    budget: `${health.budget_ms} ms`,
    shed: health.shed.join(", ") || "none",
  };
  for (const [id, text] of Object.entries(texts)) setText(getElement(id), text);
  showStatus({ state: health.state, remedy, isOnline: true, isTracking: is_tracking });
}

function showStatus(newStatus) {
  status = newStatus;
  setText(getElement("state"), status.state);
  getElement("state").classList.toggle("ok", status.state === "ok");
  document.body.classList.toggle("offline", !status.isOnline);
  clearTimeout(heartbeatTimer);
  if (status.isOnline) heartbeatTimer = setTimeout(showStatus, HEARTBEAT_TIMEOUT_MS, TIMED_OUT);
  showNotice();
}

// A browser queues every message, so a slow one that rendered each would fall ever further behind.
function scheduleRender(render) {
  if (pendingRenders.has(render)) return;
  pendingRenders.add(render);
  requestAnimationFrame(() => {
    pendingRenders.delete(render);
    render();
  });
}

const TOPIC_HANDLERS = {
  clock(daemonTime) {
    clockOffsetSeconds = daemonTime - performance.now() / 1000;
    scene = EMPTY_SCENE;
    showStatus({ state: "starting", isOnline: true });
  },
  thresholds(value) {
    [thresholds, scene] = [value, EMPTY_SCENE];
    showScene();
  },
  scene(value) {
    scene = value;
    scheduleRender(showScene);
  },
  recent(value) {
    recentEntries = value;
    scheduleRender(showRecentEntries);
  },
  health: showHealth,
};

// A hidden tab disconnects, so that it costs the device nothing.
function connectStream() {
  eventSource?.close();
  clearTimeout(heartbeatTimer);
  if (document.hidden) return;
  eventSource = new EventSource("api/live");
  for (const [topic, handler] of Object.entries(TOPIC_HANDLERS)) {
    eventSource.addEventListener(topic, ({ data }) => handler(JSON.parse(data)));
  }
  eventSource.onerror = () => showStatus(DISCONNECTED);
}

getElement("show-near-misses").onchange = showRecentEntries;
setInterval(scheduleRender, 500, showRecentEntries);
document.addEventListener("visibilitychange", connectStream);
connectStream();
