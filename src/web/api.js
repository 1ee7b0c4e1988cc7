/** Requests to the server, with the token if there is one. */
import { announce } from "./state.js";

const TOKEN_ITEM = "geowake-token";
const PATIENCE = 60_000;

/** A failure that the server has explained; or, with status 0, no answer from it. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @typedef {"open" | "lost" | "refused"} Status */

export const connection = {
  /** @type {Status} */
  status: "open",
  /** The server's clock less the browser's. */
  skew: 0,
};

export const serverTime = () => Date.now() + connection.skew;
export const hasToken = () => sessionStorage.getItem(TOKEN_ITEM) !== null;

/**
 * The token lasts as long as the tab, and never enters the address.
 * @param {string | null} token
 */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN_ITEM);
  else sessionStorage.setItem(TOKEN_ITEM, token);
}

/** @param {Status} status */
function noteStatus(status) {
  if (connection.status === status) return;
  connection.status = status;
  announce("connection");
}

/** @typedef {Record<string, string | number | null | undefined>} Parameters */

/**
 * @param {string[]} path
 * @param {Parameters} parameters Those that are null or empty are left out.
 */
export function urlOf(path, parameters = {}) {
  const query = Object.entries(parameters)
    .filter(([, value]) => (value ?? "") !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(`${value}`)}`);
  return path.map(encodeURIComponent).join("/") + (query.length ? `?${query.join("&")}` : "");
}

/** @param {ArrayBuffer | Uint8Array} bytes */
export const parseJson = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/**
 * @param {string} url
 * @param {string} method
 * @param {object} [feature] Sent as GeoJSON.
 */
export async function request(url, method = "GET", feature) {
  // The first header keeps the browser's own logins away: its prompt, and those that it remembers.
  const headers = new Headers({ "X-Requested-With": "geowake-map" });
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN_ITEM)}`);
  if (feature) headers.set("Content-Type", "application/geo+json");
  let response, body;
  try {
    response = await fetch(url, {
      method,
      headers,
      body: feature && JSON.stringify(feature),
      cache: "no-store",
      signal: AbortSignal.timeout(PATIENCE),
    });
    body = await response.arrayBuffer();
  } catch {
    noteStatus("lost");
    throw new Problem(0, "The server does not answer.");
  }
  const isExplained = response.headers.get("Content-Type")?.includes("problem+json");
  // An unexplained failure of this kind comes from a proxy whose server is down.
  const isLost = response.status >= 500 && !isExplained;
  noteStatus(response.status === 401 ? "refused" : isLost ? "lost" : "open");
  if (response.ok) return { status: response.status, headers: response.headers, body };
  throw new Problem(
    isLost ? 0 : response.status,
    isExplained ? parseJson(body).detail : `The server answered ${response.status}.`,
  );
}

/** Only late data changes the past, so it is asked for again this seldom. */
const PAST_FRESHNESS = 5000;

/**
 * @typedef {object} Basis What an answer may lack.
 * @property {boolean} isPartial Records that bear on it are gone.
 * @property {string | null} asOf What was written after this time may be missing.
 * @property {string | null} thinnedBefore Only some versions from before this time are kept.
 * @property {string | null} eventsFrom Older events are left out.
 * @property {string | null} partitions It covers only these.
 */

/** @type {Basis} */
const WHOLE = {
  isPartial: false,
  asOf: null,
  thinnedBefore: null,
  eventsFrom: null,
  partitions: null,
};

/** Asks for one thing again and again, and is sent it only if the type or the URL has changed. */
export class Feed {
  #url = "";
  /** @type {string | null} */
  #revision = null;
  #askedAt = 0;
  /** Of the last answer. */
  basis = WHOLE;

  /**
   * @param {string[]} path
   * @param {Parameters} parameters
   * @returns {Promise<ArrayBuffer | null>} Null if there is nothing new.
   */
  async next(path, parameters) {
    const url = urlOf(path, parameters);
    const held = url === this.#url ? this.#revision : null;
    const isPast = parameters.at ?? parameters.to;
    if (held && isPast && performance.now() - this.#askedAt < PAST_FRESHNESS) return null;
    this.#url = "";
    const { status, headers, body } = await request(urlOf(path, { ...parameters, held }));
    this.#url = url;
    this.#revision = headers.get("Map-Revision");
    this.#askedAt = performance.now();
    // To say that nothing has changed, the server does not read the past again.
    const ofPast = status === 204 ? this.basis : WHOLE;
    this.#noteBasis({
      isPartial: headers.has("Geowake-Partial") || ofPast.isPartial,
      thinnedBefore: headers.get("Geowake-Thinned-Before") ?? ofPast.thinnedBefore,
      eventsFrom: headers.get("Geowake-Events-From") ?? ofPast.eventsFrom,
      asOf: headers.get("Geowake-As-Of"),
      partitions: headers.get("Geowake-Partitions"),
    });
    return status === 204 ? null : body;
  }

  /** @param {Basis} basis */
  #noteBasis(basis) {
    if (JSON.stringify(basis) === JSON.stringify(this.basis)) return;
    this.basis = basis;
    announce("basis");
  }

  /** For when the last answer is not shown any more. */
  forget() {
    this.#url = "";
    this.#noteBasis(WHOLE);
  }
}
