// Draws the people to scale, as in a mirror, each with a name tag.

import { createElement, getElement, syncChildren } from "./dom.js";
import { computeBounds, createSkeleton, drawSkeleton } from "./skeleton.js";

const MIN_HEIGHT_METERS = 2.7;
const TAG_OFFSET_METERS = 0.16;
const SMOOTHING_FACTOR = 0.04;

let viewport = null;

export function drawStage(allPeople) {
  const people = allPeople.filter(({ joints }) => Object.keys(joints).length > 0);
  const keys = people.map(({ id, color_index }) => [id, color_index]);
  const skeletons = syncChildren(getElement("skeletons"), keys, ([, colorIndex]) => {
    const skeleton = createSkeleton();
    skeleton.classList.add(`color-${colorIndex}`);
    return skeleton;
  });
  const tags = syncChildren(getElement("tags"), keys, ([id, colorIndex]) =>
    createElement("bdi", `tag color-${colorIndex}`, id),
  );
  const { width, height } = getElement("stage").getBoundingClientRect();
  if (people.length === 0 || height === 0) return;
  updateViewport(people.flatMap(({ joints }) => Object.values(joints)), width / height);
  const scale = height / viewport.height;
  const [originX, originY] = [width / 2 - viewport.x * scale, height / 2 + viewport.y * scale];
  const viewBox = [-originX, -originY, width, height].map((pixels) => pixels / scale);
  getElement("stage").setAttribute("viewBox", viewBox.join(" "));
  getElement("grid-area").setAttribute("x", viewBox[0]);
  getElement("grid-area").setAttribute("y", viewBox[1]);
  people.forEach(({ joints }, index) => drawSkeleton(skeletons[index], joints));
  const anchors = people.map(({ joints }) => {
    const { centerX, top } = computeBounds(Object.values(joints));
    const x = joints.head?.[0] ?? centerX;
    return [originX + x * scale, originY - (top + TAG_OFFSET_METERS) * scale];
  });
  layOutTags(tags, anchors, width);
}

// Trackers put the origin at different heights, so the viewport follows the people.
function updateViewport(points, aspectRatio) {
  const bounds = computeBounds(points);
  const height = Math.max(
    MIN_HEIGHT_METERS,
    bounds.height + 0.7,
    (bounds.width + 0.8) / aspectRatio,
  );
  const target = { x: bounds.centerX, y: bounds.bottom + height / 2 - 0.25, height };
  const isFarOff = (key) => Math.abs(target[key] - viewport[key]) > viewport.height / 2;
  if (!viewport || Object.keys(target).some(isFarOff) || viewport.height > 2 * height) {
    viewport = { ...target };
  }
  for (const key in target) viewport[key] += (target[key] - viewport[key]) * SMOOTHING_FACTOR;
}

// Puts each tag above its anchor, or in the nearest free row if it would overlap another.
function layOutTags(tags, anchors, stageWidth) {
  const sizes = tags.map((tag) => [tag.offsetWidth + 2, tag.offsetHeight + 2]);
  const boxes = [];
  tags.forEach((tag, index) => {
    const [[x, y], [width, height]] = [anchors[index], sizes[index]];
    const left = Math.max(0, Math.min(x - width / 2, stageWidth - width));
    const neighbors = boxes.filter((box) => box.left < left + width && left < box.right);
    const isFree = (top) => top >= 0 && neighbors.every((box) => Math.abs(box.top - top) >= height);
    const preferredTop = Math.max(0, Math.round(y - height));
    const [top] = [preferredTop, ...neighbors.flatMap((box) => [box.top - height, box.top + height])]
      .filter(isFree)
      .sort((a, b) => Math.abs(a - preferredTop) - Math.abs(b - preferredTop));
    boxes.push({ left, right: left + width, top });
    tag.style.translate = `${left}px ${top}px`;
  });
}
