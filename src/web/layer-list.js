/** The list of layers, each with its filter, its colours and their legend. */
import { hasToken } from "./api.js";
import { zoomTo } from "./camera.js";
import { canColour, PALETTE, RAMP } from "./colours.js";
import { find, make, setOptions, setText, swatch } from "./dom.js";
import {
  DAY, describeDuration, formatCount, formatTime, HOUR, MINUTE, SECOND, YEAR,
} from "./format.js";
import { EVENTS_DRAWN } from "./layer.js";
import { catalog, layers, show, shownLayers } from "./layers.js";
import { heatMap } from "./paint-ground.js";
import { announce, askedLayers, listen, state } from "./state.js";
import { playFrom } from "./timeline.js";

/** @typedef {import("./layer.js").Layer} Layer */

const WAKES = [10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, YEAR];

const list = find("#layers", HTMLElement);
const template = find("#layer", HTMLTemplateElement);
const wakeField = find("#wake", HTMLSelectElement);

/** @type {Map<Layer, LayerRow>} */
const rows = new Map();

/** @type {Layer | null | undefined} The one whose settings are open; undefined until chosen. */
let opened;
let isFirstList = true;

/** Those that the address named, and the server has yet to list. */
const awaited = new Set(askedLayers);

/** @param {Layer} layer */
function legendOf({ frame, scale }) {
  if (!frame?.cells) return frame ? scale.legend : { keys: [] };
  return { keys: [], ends: ["1", `${formatCount(heatMap(frame.cells).most)} to a cell`] };
}

/** @param {Layer} layer */
function noteOf({ name, frame, summary, isTimeless, isEvents, wasDrawnIn }) {
  if (wasDrawnIn && ![...layers.values()].some((layer) => layer.isEvents)) {
    const moving = shownLayers().find(({ isFence }) => !isFence)?.name ?? "TYPE";
    return `For its events, run: geowake fence ${moving} --fences ${name} --follow --into events`;
  }
  if (isEvents && frame?.total === EVENTS_DRAWN) return "Only the newest are drawn.";
  if (frame?.cells) return "Shown as density. Zoom in to see each feature.";
  if (isTimeless && state.at !== null) return "Shown as it is now.";
  if (summary?.total === 0) return "Nothing has been written yet.";
  if (state.at !== null && state.at < Number(summary?.first))
    return `Begins at ${formatTime(Number(summary?.first))}.`;
  if (state.at === null && summary?.total && !summary.features)
    return "Nothing here now. Drag time back to see its past.";
  return "";
}

/** @param {Layer} layer */
function faultOf({ summary }) {
  const { faults = 0, fault = "" } = summary ?? {};
  return faults > 1 ? `${formatCount(faults)} fences have faults. ${fault}` : fault;
}

/** @param {Layer} layer */
function exampleFilter({ description: { attributes } }) {
  const plain = attributes.filter(({ name }) => /^[a-z]\w*$/i.test(name));
  const number = plain.find(({ type }) => type === "Double" || type === "Float");
  const text = plain.find(({ type }) => type === "String");
  return number ? `${number.name} > 5` : text ? `${text.name} LIKE 'A%'` : "CQL";
}

/**
 * A filter's error ends with an excerpt and a caret under it, which would not survive wrapping.
 * @param {string} problem
 */
function markCaret(problem) {
  const [, words, excerpt, indent] = /^(.*\n) {2}([^\n]*)\n {2}( *)\^$/s.exec(problem) ?? [];
  if (!words) return problem ? [problem] : [];
  const letters = [...excerpt];
  const before = letters.splice(0, indent.length).join("");
  const [, culprit, after] = /^([\p{L}\d_]+|.?)(.*)$/su.exec(letters.join("")) ?? [];
  return [words, make("samp", "", before, make("mark", "", culprit || " "), after)];
}

class LayerRow {
  element = find("li", HTMLElement, document.importNode(template.content, true));
  #shown = find(".shown", HTMLInputElement, this.element);
  #name = find(".name", HTMLButtonElement, this.element);
  #filter = find(".filter", HTMLInputElement, this.element);
  #colour = find(".colour", HTMLSelectElement, this.element);
  #replay = find(".replay", HTMLButtonElement, this.element);
  #legend = "";
  #problem = "";

  /** @param {Layer} layer */
  constructor(layer) {
    this.layer = layer;
    this.element.dataset.layer = this.#name.textContent = this.#name.title = layer.name;
    this.#shown.ariaLabel = `Show ${layer.name}`;
    this.#shown.style.accentColor = PALETTE[layer.scale.plain];
    this.#shown.addEventListener("change", () => show(layer, this.#shown.checked));
    this.#name.addEventListener("click", () => this.#toggle());
    const zoom = find(".zoom", HTMLElement, this.element);
    zoom.ariaLabel = zoom.title = `Zoom to ${layer.name}`;
    zoom.addEventListener("click", () => {
      show(layer, true);
      zoomTo([layer]);
    });
    this.#replay.addEventListener("click", () => {
      const { first = 0, last = 0 } = layer.summary ?? {};
      playFrom(first, last);
    });
    this.#filter.value = state.filters.get(layer.name) ?? "";
    this.#filter.addEventListener("change", () => this.#applyFilter());
    this.#filter.addEventListener("input", () => this.#filter.value || this.#applyFilter());
    this.#colour.addEventListener("change", () => {
      state.colours.set(layer.name, this.#colour.value);
      announce("choice");
    });
  }

  #toggle() {
    opened = opened === this.layer && this.layer.pollers ? null : this.layer;
    if (opened) show(opened, true);
    render();
  }

  #applyFilter() {
    state.filters.set(this.layer.name, this.#filter.value.trim());
    announce("choice");
  }

  /** After the type's attributes may have changed. */
  describe() {
    const names = this.layer.description.attributes.filter(({ type }) => canColour(type));
    setOptions(this.#colour, [["", "One colour"], ...names.map(({ name }) => [name, name])]);
    this.#colour.value = this.layer.colourAttribute()?.name ?? "";
    this.#filter.placeholder = exampleFilter(this.layer);
  }

  #renderLegend() {
    const legend = legendOf(this.layer);
    if (JSON.stringify(legend) === this.#legend) return;
    this.#legend = JSON.stringify(legend);
    const parts = legend.keys.map(([colour, text]) => make("span", "key", swatch(colour), text));
    if (legend.ends?.length) {
      const ramp = make("span", "ramp", ...legend.ends.map((end) => make("span", "", end)));
      ramp.style.backgroundImage = `linear-gradient(to right, ${RAMP.join()})`;
      parts.unshift(ramp);
    }
    find(".legend", HTMLElement, this.element).replaceChildren(...parts);
  }

  render() {
    const { layer, element } = this;
    const isShown = layer.pollers !== null;
    const isOpen = isShown && opened === layer;
    const problem = layer.pollers?.positions.problem ?? "";
    this.#shown.checked = isShown;
    this.#name.ariaExpanded = `${isOpen}`;
    this.#filter.ariaInvalid = `${Boolean(problem && state.filters.get(layer.name))}`;
    element.ariaBusy = `${Boolean(layer.pollers?.positions.isBehind) && !state.playing}`;
    element.classList.toggle("filtered", Boolean(state.filters.get(layer.name)));
    find(".settings", HTMLElement, element).hidden = !isOpen;
    const count = isShown && layer.frame ? formatCount(layer.frame.total) : "";
    setText(find(".count", HTMLElement, element), count);
    const told = problem || (isShown ? faultOf(layer) : "");
    if (told !== this.#problem)
      find(".problem", HTMLElement, element).replaceChildren(...markCaret(told));
    this.#problem = told;
    const hasPast = Number(layer.summary?.first) < Number(layer.summary?.last);
    this.#replay.hidden = Boolean(problem) || !hasPast || layer.isStill || shownLayers().length < 2;
    setText(find(".note", HTMLElement, element), isShown ? noteOf(layer) : "");
    if (isOpen) this.#renderLegend();
  }
}

function render() {
  for (const row of rows.values()) row.render();
}

function rebuild() {
  const shown = shownLayers();
  if (opened === undefined)
    opened = shown.find(({ isFence, isEvents }) => !isFence && !isEvents) ?? shown[0];
  for (const [layer, row] of rows) {
    if (layers.get(layer.name) === layer) continue;
    row.element.remove();
    rows.delete(layer);
  }
  [...layers.values()].forEach((layer, i) => {
    const row = rows.get(layer) ?? new LayerRow(layer);
    if (!rows.has(layer)) list.insertBefore(row.element, list.children[i] ?? null);
    rows.set(layer, row);
    row.describe();
  });
  if (catalog.background) explainGaps();
  render();
}

function explainGaps() {
  for (const name of layers.keys()) awaited.delete(name);
  const names = awaited.size ? `named ${[...awaited].join(" or ")}` : "";
  const reason = hasToken() ? "This token may read no type" : "There is no type";
  const isToTell = awaited.size > 0 || (hasToken() && !layers.size);
  setText(find("#missing", HTMLElement), isToTell ? `${`${reason} ${names}`.trim()}.` : "");
  find("#empty", HTMLElement).hidden = hasToken() || layers.size > 0;
  // On a phone the panel starts closed, over what would be a blank map.
  if (isFirstList && !shownLayers().length) find("#panel", HTMLDetailsElement).open = true;
  isFirstList = false;
}

/** Opens a layer's settings, and puts the cursor in its filter. */
export function focusFilter() {
  find("#panel", HTMLDetailsElement).open = true;
  if (!opened?.pollers) opened = shownLayers().at(-1);
  render();
  const row = opened && rows.get(opened);
  if (row) find(".filter", HTMLElement, row.element).focus();
}

const wakes = [...new Set([...WAKES, state.wake || WAKES[0]])].sort((a, b) => a - b);
setOptions(wakeField, [["", "Auto"], [0, "Off"], ...wakes.map((w) => [w, describeDuration(w)])]);
wakeField.value = `${state.wake ?? ""}`;
wakeField.addEventListener("change", () => {
  state.wake = wakeField.value ? Number(wakeField.value) : null;
  announce("choice");
});

listen(["layers"], rebuild);
listen(["data", "summary", "choice", "time"], render);
