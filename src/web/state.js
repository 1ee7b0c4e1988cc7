/** What the user has chosen, which the address keeps; and the news that passes between modules. */
import { formatDuration, isoTime, parseDuration, parseTime } from "./format.js";

/**
 * @typedef {"layers" | "data" | "summary" | "time" | "tick" | "view" | "choice" | "selection"
 *   | "connection" | "basis"} News
 * `time` is a jump, and `tick` a step of playback.
 */

const news = new EventTarget();

/** @param {News} kind */
export const announce = (kind) => news.dispatchEvent(new Event(kind));

/**
 * @param {News[]} kinds
 * @param {() => void} listener
 */
export function listen(kinds, listener) {
  for (const kind of kinds) news.addEventListener(kind, listener);
}

const given = new URLSearchParams(location.hash.slice(1));

/** @param {string} prefix */
const byLayer = (prefix) =>
  new Map(
    [...given]
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, value]) => [name.slice(prefix.length), value]),
  );

const place = (given.get("view") ?? "").split(",").map(Number);
const [selectedLayer, selectedId] = [given.get("type"), given.get("id")];

/** The layers that the address named when the page was opened. */
export const askedLayers = given.getAll("layer").filter(Boolean);

export const state = {
  /** The names of the layers on the map; null until the first list of types has come. */
  shown: given.has("layer") ? new Set(askedLayers) : null,
  /** The centre, as longitude and latitude or local metres, and the zoom. */
  place: place.length === 3 && place.every(Number.isFinite) ? place : null,
  isIndoors: false,
  /** The moment shown; null when live. */
  at: parseTime(given.get("at") ?? ""),
  playing: false,
  /** These three are milliseconds, or null to suit the data. `speed` is for each second played. */
  speed: parseDuration(given.get("speed")) || null,
  span: parseDuration(given.get("span")) || null,
  wake: parseDuration(given.get("wake")),
  filters: byLayer("filter."),
  colours: byLayer("colour."),
  selected: selectedLayer && selectedId ? { layer: selectedLayer, id: selectedId } : null,
  following: given.get("follow") === "1",
};

function address() {
  const kept = new URLSearchParams();
  if (state.shown?.size === 0) kept.append("layer", "");
  for (const name of state.shown ?? []) kept.append("layer", name);
  // With no layer to tell that they are metres, they would be read as degrees.
  if (state.place && (state.shown?.size || !state.isIndoors)) kept.set("view", state.place.join());
  if (state.at !== null) kept.set("at", isoTime(state.at));
  for (const name of /** @type {const} */ (["speed", "span", "wake"])) {
    const duration = state[name];
    if (duration !== null) kept.set(name, duration ? formatDuration(duration) : "0s");
  }
  for (const [name, filter] of state.filters) if (filter) kept.set(`filter.${name}`, filter);
  for (const [name, attribute] of state.colours) kept.set(`colour.${name}`, attribute);
  if (state.selected) {
    kept.set("type", state.selected.layer);
    kept.set("id", state.selected.id);
    if (state.following) kept.set("follow", "1");
  }
  return `#${kept}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
}

/** Safari fails a page that replaces its address more than about three times a second. */
const SAVING_DELAY = 400;
let saving = 0;

listen(["layers", "time", "tick", "view", "choice", "selection"], () => {
  saving ||= setTimeout(() => {
    saving = 0;
    if (address() !== location.hash) history.replaceState(null, "", address());
  }, SAVING_DELAY);
});

/** Leaves nothing in the address, from now until the page is loaded again. */
export function clearAddress() {
  clearTimeout(saving);
  saving = -1;
  history.replaceState(null, "", location.pathname);
}

addEventListener("hashchange", () => location.reload());
