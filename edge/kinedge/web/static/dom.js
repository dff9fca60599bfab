// Labels, person ids and device names are users' text. They enter a page only as text nodes.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function createSvgElement(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// An unchanged text node is kept, so that a selection survives and a live region stays silent.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Gives `parent` one child for each of `keys`, and returns the children in that order. Existing
// children are reused, so that a button is not replaced under the pointer.
export function syncChildren(parent, keys, createChild) {
  const ids = keys.map((key) => JSON.stringify(key));
  const existing = new Map();
  for (const child of [...parent.children]) {
    const { key } = child.dataset;
    if (ids.includes(key) && !existing.has(key)) existing.set(key, child);
    else child.remove();
  }
  return ids.map((id, index) => {
    const child = existing.get(id) ?? createChild(keys[index], index);
    existing.delete(id);
    if (child !== parent.children[index]) {
      child.dataset.key = id;
      parent.insertBefore(child, parent.children[index] ?? null);
    }
    return child;
  });
}

// A label may wrap after an underscore, as after a space.
export function createLabel(label) {
  const parts = label.split(/(?<=_)/).flatMap((part) => [part, createElement("wbr")]);
  return createElement("bdi", "label", ...parts);
}

export function formatAge(seconds) {
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [name, size] = units.find(([, unitSeconds]) => seconds >= unitSeconds) ?? [];
  return name ? `${Math.floor(seconds / size)} ${name} ago` : "now";
}

export const formatClockTime = (date) => date.toLocaleTimeString([], { hourCycle: "h23" });
