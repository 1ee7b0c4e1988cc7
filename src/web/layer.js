/** One type on the map: what the server has said of it, kept fresh while it is shown. */
import { Feed, parseJson, request, serverTime, urlOf } from "./api.js";
import { ColourScale } from "./colours.js";
import { wantsStillness } from "./dom.js";
import { isoTime } from "./format.js";
import { readFrame, readWakes } from "./frame.js";
import { Motion } from "./motion.js";
import { boxOf, floor, withMargin, world } from "./plane.js";
import { Poller } from "./poller.js";
import { announce, state } from "./state.js";

/**
 * @typedef {object} Description
 * @property {string} name
 * @property {string} crs
 * @property {string} geometry The type of its default geometry.
 * @property {string} timeAttribute Empty if it goes by log time.
 * @property {boolean} writable
 * @property {{name: string, type: string}[]} attributes
 */

/**
 * @typedef {object} Summary
 * @property {number} features
 * @property {number} total Changes in the whole history, from `first` to `last`.
 * @property {number} [first]
 * @property {number} [last]
 * @property {number[]} counts Changes in each slice of `step` from `start`.
 * @property {number} start
 * @property {number} step
 * @property {number} [faults] How many of its fences no run could use.
 * @property {string} [fault] What is wrong with the first of those.
 */

/**
 * @typedef {object} Row A feature, with its attributes as text.
 * @property {string} id
 * @property {number} key
 * @property {number} time
 * @property {number[] | null} point On the plane.
 * @property {(string | null)[]} values
 */

/**
 * @typedef {object} Surroundings What a layer's requests depend on.
 * @property {() => import("./plane.js").Canvas | null} screen Null until the view is settled.
 * @property {() => {start: number, step: number, slices: number} | null} slices Of the timeline.
 */

const MOST_WITH_WAKES = 2000;
const WAKE_FIXES = 12;
export const EVENTS_DRAWN = 30;
const [LONGEST_GLIDE, SEEKING_GLIDE] = [2000, 120];

/** Fetches where features have been, over a shorter span whenever that is too much. */
export class WakeFeed {
  feed = new Feed();
  #share = 1;
  #duration = 0;
  /** @type {import("./frame.js").Wakes | null} */
  wakes = null;

  /**
   * @param {Layer} layer
   * @param {import("./plane.js").Canvas} canvas
   * @param {number} duration
   * @param {string} [id]
   * @returns {Promise<boolean>} Whether `wakes` has changed.
   */
  async refresh(layer, canvas, duration, id) {
    if (Math.abs(duration - this.#duration) > duration / 2)
      [this.#share, this.#duration] = [1, duration];
    if (!duration || duration * this.#share < 1) {
      const had = this.wakes !== null;
      this.wakes = null;
      this.feed.forget();
      return had;
    }
    const from = isoTime(layer.latest() - duration * this.#share);
    const parameters = { ...canvas, id, from, to: layer.moment() };
    const bytes = await this.feed.next([...layer.path, "wakes"], parameters);
    if (!bytes) return false;
    this.wakes = readWakes(bytes, canvas);
    if (!this.wakes) this.#share /= 4;
    return true;
  }
}

export class Layer {
  /** @type {import("./frame.js").Frame | null} */
  frame = null;
  /** @type {Motion | null} */
  motion = null;
  /** @type {Summary | null} */
  summary = null;
  /** Whether it is drawn as it is now, whatever the time: see layers.js. */
  isTimeless = false;
  /** Whether a fence has been drawn in it on this page. */
  wasDrawnIn = false;
  positionFeed = new Feed();
  wakeFeed = new WakeFeed();
  /** @type {{positions: Poller, summary: Poller} | null} */
  pollers = null;

  /**
   * @param {Description} description
   * @param {number} colour
   * @param {Surroundings} surroundings
   */
  constructor(description, colour, surroundings) {
    this.description = description;
    this.name = description.name;
    this.path = ["map", "layers", this.name];
    this.plane = description.crs === "local" ? floor : world;
    this.surroundings = surroundings;
    this.isEvents = kindOf(description) === "events";
    this.scale = new ColourScale(undefined, colour);
  }

  /** Whether its features go by log time, and have each been written about once. */
  get isStill() {
    const { total = 0, features = 0 } = this.summary ?? {};
    return !this.description.timeAttribute && total <= 2 * features;
  }

  /** A type that takes any geometry may turn out to move. */
  get isFence() {
    const { description, name, isStill } = this;
    const isSure =
      description.geometry !== "Geometry" || soundsLikeFences(name) || hasCircles(description);
    return kindOf(description) === "fence" && (isSure || isStill);
  }

  /** @param {string} attribute */
  indexOf(attribute) {
    return this.description.attributes.findIndex(({ name }) => name === attribute);
  }

  /** The attribute that names a feature, if one seems to. */
  labelAttribute() {
    if (this.isEvents) return "event";
    const texts = this.description.attributes.filter(({ type }) => type === "String");
    return [/^name$/i, /name$|^label$|^title$/i, /^call_?sign$/i]
      .map((pattern) => texts.find(({ name }) => pattern.test(name)))
      .find(Boolean)?.name;
  }

  colourAttribute() {
    const name = state.colours.get(this.name) ?? (this.isEvents ? "event" : "");
    return this.description.attributes[this.indexOf(name)];
  }

  /** For the parameter `at`. */
  moment() {
    return state.at === null || this.isTimeless ? null : isoTime(state.at);
  }

  /** The time of the newest change that can be on the map. */
  latest() {
    const last = this.summary?.last ?? serverTime();
    return state.at === null || this.isTimeless ? last : Math.min(state.at, last);
  }

  #wakeDuration() {
    const { features = Infinity, total = 0, first = 0, last = 0 } = this.summary ?? {};
    const count = Math.max(features, this.frame?.total ?? 0);
    if (this.isFence || this.isEvents || count > MOST_WITH_WAKES) return 0;
    const span = Math.min(last - first, state.span ?? Infinity);
    const betweenFixes = ((last - first) * Math.max(count, 1)) / total;
    // With few features there is room for longer wakes.
    const fixes = Math.max(WAKE_FIXES, MOST_WITH_WAKES / count);
    return state.wake ?? (Math.round(Math.min(span / 4, fixes * betweenFixes)) || 0);
  }

  async #refreshPositions() {
    const screen = this.surroundings.screen();
    if (!screen) return false;
    const canvas = withMargin(screen);
    const attribute = this.colourAttribute();
    const circles = this.isFence && hasCircles(this.description);
    const [bytes, hasNewWakes] = await Promise.all([
      this.positionFeed.next([...this.path, "positions"], {
        ...canvas,
        // A circle can reach into the view from a centre outside it.
        bbox: circles ? null : boxOf(canvas, this.plane),
        circles: circles ? 1 : null,
        at: this.moment(),
        filter: state.filters.get(this.name),
        colour: attribute?.name,
        label: this.labelAttribute(),
        latest: this.isEvents ? EVENTS_DRAWN : null,
      }),
      // Wakes are an ornament: if the history cannot be read, the positions still show.
      this.wakeFeed.refresh(this, canvas, this.#wakeDuration()).catch(() => false),
    ]).catch((failure) => {
      if (failure.status === 400 || failure.status === 410) this.#empty();
      throw failure;
    });
    if (bytes) {
      if (attribute?.name !== this.scale.attribute?.name)
        this.scale = new ColourScale(attribute, this.scale.plain);
      this.frame = readFrame(bytes, canvas, this.isEvents || this.isFence);
      this.scale.apply(this.frame);
      const glide = state.at === null || state.playing ? LONGEST_GLIDE : SEEKING_GLIDE;
      this.motion = new Motion(this.frame, this.motion, wantsStillness() ? 0 : glide);
    }
    if (bytes || hasNewWakes) announce("data");
    return bytes !== null;
  }

  /** What was drawn must not pass for the answer to a filter or a time that has none. */
  #empty() {
    this.frame = this.motion = null;
    announce("data");
  }

  /** @param {Feed} feed */
  async #refreshSummary(feed) {
    const slices = this.surroundings.slices();
    const bytes = await feed.next(this.path, { ...slices, fences: this.isFence ? 1 : null });
    if (!bytes) return false;
    const hadNone = !this.summary;
    this.summary = { ...parseJson(bytes), ...slices };
    announce("summary");
    if (hadNone) this.pollers?.positions.hurry();
    return true;
  }

  /** @param {boolean} isShown */
  setShown(isShown) {
    if (isShown === (this.pollers !== null)) return;
    for (const poller of Object.values(this.pollers ?? {})) poller.stop();
    this.pollers = this.frame = this.motion = null;
    if (!isShown) return;
    this.positionFeed = new Feed();
    const summary = new Feed();
    this.pollers = {
      positions: new Poller(() => this.#refreshPositions(), 250, () => announce("data")),
      summary: new Poller(() => this.#refreshSummary(summary), 1000),
    };
  }

  /** Where its features are at the time shown; or, if it has none then, where they last were. */
  async fetchBounds() {
    for (const at of [this.moment(), isoTime(this.summary?.last ?? serverTime())]) {
      const bounds = parseJson((await request(urlOf([...this.path, "bounds"], { at }))).body);
      if (bounds) return /** @type {number[]} */ (bounds);
    }
    return null;
  }
}

/** @param {Description} description */
const hasCircles = ({ geometry, attributes }) =>
  ["Point", "Geometry"].includes(geometry) && attributes.some(({ name }) => /^radius$/i.test(name));

/** @param {string} name Of a type. */
export const soundsLikeFences = (name) => /fence|zone/i.test(name);

/** @param {Description} description */
export function kindOf(description) {
  const { name, geometry, attributes, timeAttribute } = description;
  const has = (/** @type {string} */ wanted) => attributes.some((each) => each.name === wanted);
  if (["event", "feature", "fence", "time"].every(has)) return "events";
  if (/Polygon|LineString/.test(geometry)) return "fence";
  const mayBeFences = geometry === "Geometry" && (!timeAttribute || soundsLikeFences(name));
  return mayBeFences || (hasCircles(description) && !timeAttribute) ? "fence" : "moving";
}
