// A stick figure in SVG. Its coordinates are meters, with y flipped to point down.

import { createSvgElement } from "./dom.js";

const LIMBS = ["left", "right"].flatMap((side) =>
  [["shoulder", "elbow", "wrist", "hand"], ["hip", "knee", "ankle", "foot"]].map((limb) =>
    limb.map((part) => `${side}_${part}`),
  ),
);
const TRUNK = ["left_shoulder", "right_shoulder", "right_hip", "left_hip"];

export function createSkeleton() {
  const parts = ["trunk", "limbs", "joints", "head"];
  const paths = parts.map((part) => createSvgElement("path", { class: part }));
  return createSvgElement("g", { class: "skeleton" }, ...paths);
}

// `joints` maps the names of the visible joints to [x, y, ...] in meters.
export function drawSkeleton(skeleton, joints) {
  const getPoints = (names) =>
    names.filter((name) => joints[name]).map((name) => `${joints[name][0]} ${-joints[name][1]}`);
  const formatLine = (names, suffix = "") => {
    const points = getPoints(names);
    return points.length > 1 ? `M${points.join("L")}${suffix}` : "";
  };
  // A path of zero length is drawn as its round line cap.
  const formatDots = (names) => getPoints(names).map((point) => `M${point}h0`).join("");
  const paths = [
    formatLine(TRUNK, "Z"),
    LIMBS.map((limb) => formatLine(limb)).join(""),
    formatDots(LIMBS.flat()),
    formatDots(["head"]),
  ];
  paths.forEach((path, index) => skeleton.children[index].setAttribute("d", path));
}

// Returns the bounding box of `points` in the x-y plane, in meters.
export function computeBounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const [bottom, top] = [Math.min(...ys), Math.max(...ys)];
  return { centerX: (left + right) / 2, width: right - left, height: top - bottom, bottom, top };
}
