/** Reads what src/http/map/map_frame.h describes. Positions are pixels of the frame's canvas. */
import { parseJson } from "./api.js";

/** @typedef {import("./plane.js").Canvas} Canvas */

/**
 * @typedef {object} Marks One for each point, or for each shape.
 * @property {number} count
 * @property {Float32Array} xy
 * @property {Uint32Array} keys
 * @property {Float32Array} values Of the colour attribute.
 * @property {string[]} names An id and a label for each; empty when they are many.
 * @property {Uint8Array} colours Places in the palette, which a ColourScale fills in.
 */

/** @typedef {{area?: Path2D, line?: Path2D, dots: number[]}} Shape */

/**
 * @typedef {object} Frame
 * @property {Canvas} canvas
 * @property {number} total Features on the canvas.
 * @property {Marks} points
 * @property {Marks} shapes
 * @property {Shape[]} outlines
 * @property {number} vertices In all the outlines.
 * @property {{columns: number, rows: number, counts: Uint32Array} | null} cells
 * @property {string[]} categories
 * @property {number} base
 */

const WORD = 4;
const MARK_WORDS = 3;
const [POINT, POLYGON] = [1, 3];

/** @param {ArrayBuffer} bytes */
function open(bytes) {
  const [size] = new Uint32Array(bytes, 0, 1);
  let offset = WORD + size;
  return {
    head: parseJson(new Uint8Array(bytes, WORD, size)),
    /** The next words, by default all that are left, in each of the ways that they are read. */
    take(count = (bytes.byteLength - offset) / WORD) {
      const start = offset;
      offset += count * WORD;
      return {
        words: new Uint32Array(bytes, start, count),
        floats: new Float32Array(bytes, start, count),
      };
    },
  };
}

/**
 * @param {ReturnType<typeof open>} source
 * @param {{count: number, names: string[]}} head
 * @param {Canvas} canvas
 * @returns {Marks}
 */
function readMarks(source, { count, names }, canvas) {
  const { words, floats } = source.take(count * MARK_WORDS);
  const xy = new Float32Array(count * 2);
  const keys = new Uint32Array(count);
  const values = new Float32Array(count);
  const [across, down] = [canvas.width / 0xffff, canvas.height / 0xffff];
  for (let i = 0, at = 0; i < count; i++, at += MARK_WORDS) {
    xy[2 * i] = (words[at] & 0xffff) * across;
    xy[2 * i + 1] = (words[at] >>> 16) * down;
    keys[i] = words[at + 1];
    values[i] = floats[at + 2];
  }
  return { count, xy, keys, values, names, colours: new Uint8Array(count) };
}

/**
 * @param {number} count Of shapes.
 * @param {Uint32Array} paths
 * @param {Float32Array} vertices
 */
function readOutlines(count, paths, vertices) {
  /** @type {Shape[]} */
  const outlines = Array.from({ length: count }, () => ({ dots: [] }));
  for (let i = 0, at = 0; i < paths.length; at += 2 * paths[i + 2], i += 3) {
    const [shape, type, end] = [outlines[paths[i]], paths[i + 1], at + 2 * paths[i + 2]];
    if (type === POINT) {
      shape.dots.push(vertices[at], vertices[at + 1]);
      continue;
    }
    const path = (shape[type === POLYGON ? "area" : "line"] ??= new Path2D());
    path.moveTo(vertices[at], vertices[at + 1]);
    for (let next = at + 2; next < end; next += 2) path.lineTo(vertices[next], vertices[next + 1]);
  }
  return outlines;
}

/**
 * A label that every feature has, such as their species, tells none apart. Their ids do.
 * @param {Marks[]} both
 */
function forgetCommonLabel(both) {
  const labels = both.flatMap(({ names }) => names.filter((_, i) => i % 2));
  if (labels.length < 2 || new Set(labels).size > 1) return;
  for (const marks of both) marks.names = marks.names.map((name, i) => (i % 2 ? "" : name));
}

/**
 * @param {ArrayBuffer} bytes
 * @param {Canvas} canvas
 * @param {boolean} isLabelKept Even if all the features have the same.
 * @returns {Frame}
 */
export function readFrame(bytes, canvas, isLabelKept) {
  const source = open(bytes);
  const { head } = source;
  const shapes = readMarks(source, head.shapes, canvas);
  const paths = source.take(head.paths * 3).words;
  const outlines = readOutlines(shapes.count, paths, source.take(head.vertices * 2).floats);
  const [columns, rows] = head.cells ?? [];
  const cells = head.cells ? { columns, rows, counts: source.take().words } : null;
  const points = readMarks(source, cells ? { count: 0, names: [] } : head.points, canvas);
  if (!isLabelKept) forgetCommonLabel([points, shapes]);
  const total = head.points.count + shapes.count;
  const { vertices, categories, base } = head;
  return { canvas, total, points, shapes, outlines, vertices, cells, categories, base };
}

/**
 * @typedef {object} Wakes
 * @property {Canvas} canvas
 * @property {Map<number, number[]>} lines For each key, x and y in turn, the oldest first.
 */

/**
 * @param {ArrayBuffer} bytes
 * @param {Canvas} canvas
 * @returns {Wakes | null} Null if the span had too many positions.
 */
export function readWakes(bytes, canvas) {
  const source = open(bytes);
  if (source.head.tooMany) return null;
  const { words, floats } = source.take();
  /** @type {Wakes["lines"]} */
  const lines = new Map();
  for (let at = 0; at < words.length; at += 3) {
    const [x, y, line] = [floats[at], floats[at + 1], lines.get(words[at + 2])];
    if (!line) lines.set(words[at + 2], [x, y]);
    else if (Math.abs(x - line[line.length - 2]) + Math.abs(y - line[line.length - 1]) >= 2)
      line.push(x, y);
  }
  return { canvas, lines };
}
