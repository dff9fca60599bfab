// Replays a stored clip from the front and the side, above its scores over time.

import { createElement, createLabel, createSvgElement, setText } from "./dom.js";
import { computeBounds, createSkeleton, drawSkeleton } from "./skeleton.js";

const MAX_SERIES = 3;
const MIN_PLOTTED_SCORE = 0.1;
const MIN_VIEW_METERS = 2.2;
const PROJECTIONS = { front: ([x, y]) => [x, y], side: ([, y, z]) => [-z, y] };

// `label` is the entry's, whose scores are always plotted. Playback ends when the player is removed.
export function createClipPlayer(clip, label) {
  if (clip.times.length === 0) return createElement("p", "muted", "The clip has no frames.");
  const views = Object.entries(PROJECTIONS).map(([name, project]) => createView(clip, name, project));
  const chart = createChart(clip, selectSeries(clip.series, label));
  const playButton = createElement("button", "play");
  const slider = Object.assign(createElement("input"), {
    type: "range", max: clip.times.length - 1, value: 0, ariaLabel: "Frame",
  });
  const clock = createElement("output", "muted");
  const player = createElement(
    "div",
    "player",
    createElement("div", "stage", ...views.map((view) => view.element)),
    createElement("div", "timeline", chart.element, createElement("div", "controls", playButton, slider, clock)),
  );

  let animationId = null;
  const showFrame = (index) => {
    slider.value = index;
    setText(clock, `${clip.times[index].toFixed(1)} s`);
    for (const part of [...views, chart]) part.showFrame(index);
  };
  const pausePlayback = () => {
    cancelAnimationFrame(animationId);
    animationId = null;
    setText(playButton, "Play");
  };
  const startPlayback = () => {
    const startedAt = performance.now() - 1000 * clip.times[slider.value];
    const loopSeconds = clip.times.at(-1) + 0.5;
    const showNextFrame = () => {
      const seconds = ((performance.now() - startedAt) / 1000) % loopSeconds;
      showFrame(Math.max(0, clip.times.findLastIndex((time) => time <= seconds)));
      if (player.isConnected) animationId = requestAnimationFrame(showNextFrame);
    };
    animationId = requestAnimationFrame(showNextFrame);
    setText(playButton, "Pause");
  };
  playButton.onclick = () => (animationId === null ? startPlayback() : pausePlayback());
  slider.oninput = () => {
    pausePlayback();
    showFrame(slider.valueAsNumber);
  };
  showFrame(Math.max(0, clip.times.findIndex((time) => time >= clip.start)));
  if (matchMedia("(prefers-reduced-motion)").matches) pausePlayback();
  else startPlayback();
  return player;
}

function createView(clip, name, project) {
  const poses = clip.poses.map((pose) =>
    Object.fromEntries(
      pose.flatMap((point, index) => (point.includes(null) ? [] : [[clip.joints[index], project(point)]])),
    ),
  );
  const points = poses.flatMap(Object.values);
  const bounds = computeBounds(points.length > 0 ? points : [[0, 0]]);
  const height = Math.max(MIN_VIEW_METERS, bounds.height + 0.4);
  const width = bounds.width + 0.3;
  const viewBox = [bounds.centerX - width / 2, 0.15 - bounds.bottom - height, width, height].join(" ");
  const skeleton = createSkeleton();
  const svg = createSvgElement("svg", { viewBox, role: "img", "aria-label": `Skeleton, ${name}` }, skeleton);
  return {
    element: createElement("figure", "", svg, createElement("figcaption", "", name)),
    showFrame: (index) => drawSkeleton(skeleton, poses[index]),
  };
}

// Returns the series of `label`, then those with the highest peaks.
function selectSeries(allSeries, label) {
  const getRank = (series) => (series.label === label ? Infinity : Math.max(...series.scores));
  return allSeries
    .filter((series) => getRank(series) >= MIN_PLOTTED_SCORE)
    .sort((a, b) => getRank(b) - getRank(a))
    .slice(0, MAX_SERIES);
}

// A model steps less often than frames arrive, so a value's first repeat is dropped as a stair step.
function formatPoints(times, scores) {
  const isStairStep = (i) => scores[i] === scores[i - 1] && scores[i] !== scores[i - 2];
  return scores.flatMap((score, i) => (isStairStep(i) ? [] : `${times[i]},${1 - score}`)).join(" ");
}

// The chart's units are seconds across and 1 - score down.
function createChart({ times, start, end }, plottedSeries) {
  const duration = Math.max(times.at(-1) - times[0], 0.1);
  const playhead = createSvgElement("path", { class: "playhead" });
  const svg = createSvgElement(
    "svg",
    {
      viewBox: `${times[0]} -0.03 ${duration} 1.06`, preserveAspectRatio: "none",
      role: "img", "aria-label": "Scores over time",
    },
    createSvgElement("path", { class: "motion", d: `M${start} -1H${end}V2H${start}Z` }),
    ...plottedSeries.map(({ scores, threshold }, index) =>
      createSvgElement(
        "g",
        { class: `series-${index}` },
        createSvgElement("path", { class: "threshold", d: `M${times[0]} ${1 - threshold}h${duration}` }),
        createSvgElement("polyline", { points: formatPoints(times, scores) }),
      ),
    ),
    playhead,
  );
  const readouts = plottedSeries.map(() => createElement("span"));
  const legend = plottedSeries.map(({ label, threshold }, index) =>
    createElement(
      "li", `series-${index}`, createLabel(label), " ", readouts[index],
      createElement("span", "muted", ` / ${threshold.toFixed(2)}`),
    ),
  );
  const caption = createElement("small", "muted", "Scores from 0 to 1. Dashed: thresholds. Shaded: the motion.");
  return {
    element: createElement("div", "chart", createElement("ul", "legend", ...legend), svg, caption),
    showFrame(index) {
      playhead.setAttribute("d", `M${times[index]} -1V2`);
      plottedSeries.forEach(({ scores }, i) => setText(readouts[i], (scores[index] ?? 0).toFixed(2)));
    },
  };
}
