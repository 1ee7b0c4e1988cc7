// Evaluates to a function that takes the runner's own, and gives the one that handles each line.
// The first line gives the code. Each later one is a JSON array of arguments, and gets one line
// back: the result, {"$error": why}, or {"$retry": why}.
(evaluate, writeResult, writeLog) => {
  "use strict";
  const { parse, stringify } = JSON;

  const show = (value) =>
    typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);
  const logger = (level) => (...values) => writeLog(`${level}: ${values.map(show).join(" ")}`);
  const [info, warn, error] = ["info", "warning", "error"].map(logger);
  globalThis.console = { log: info, debug: info, info, warn, error };
  BigInt.prototype.toJSON = BigInt.prototype.toString;

  // A number would lose the last digits of a long id, so such integers come as strings.
  const quoteLongIntegers = (line) =>
    line.replace(/"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g, (token) =>
      /^-?\d+$/.test(token) && !Number.isSafeInteger(+token) ? `"${token}"` : token,
    );
  const read = (line) => parse(/[^.\d]\d{16}/.test(line) ? quoteLongIntegers(line) : line);

  const contextMethods = { logInfo: info, logWarning: warn, logError: error };
  const asTransform = (convert) => (record, context) => {
    const measurements = [];
    Object.setPrototypeOf(context, contextMethods).addMeasurement = (ingestionId, value, date) => {
      if (Number.isNaN(value) || (date instanceof Date && Number.isNaN(+date)))
        throw new RangeError(`${ingestionId} has an invalid value or date`);
      measurements.push({ ingestionId, value, date });
    };
    const join = (result) => {
      if (result?.$retry) return { $retry: String(result.$retry) };
      return measurements.length ? measurements.concat(result ?? []) : result;
    };
    const result = convert(context.binary ? Uint8Array.from(record) : record, context);
    return result instanceof Promise ? result.then(join) : join(result);
  };

  function findFunction(setup) {
    const known = new Set(Object.keys(globalThis));
    const last = evaluate(setup.code, setup.name);
    const named = (name) => evaluate(`typeof ${name} === "function" ? ${name} : null`, setup.name);
    const declared = Object.keys(globalThis).filter((name) => !known.has(name) && named(name));
    const found = setup.function
      ? named(setup.function)
      : (named(setup.role) ??
        named("convertPayload") ??
        (typeof last === "function" ? last : declared.length === 1 && named(declared[0])));
    if (!found) throw `it defines no function ${setup.function || setup.role}`;
    return setup.role === "transform" ? asTransform(found) : found;
  }

  let userFunction;
  const succeed = (result) => writeResult(stringify(result) ?? "null");
  function fail(cause) {
    const place = cause?.sourceURL ? ` (${cause.sourceURL}, line ${cause.line})` : "";
    writeResult(stringify({ $error: show(cause) + place }));
  }

  return (line) => {
    try {
      const result = userFunction
        ? userFunction(...read(line))
        : Boolean((userFunction = findFunction(parse(line))));
      if (result instanceof Promise) result.then(succeed).catch(fail);
      else succeed(result);
    } catch (cause) {
      fail(cause);
    }
  };
};
