// Parses JSON or YAML text into values that can be traced back to their line and column.
import { spellDecimal, storeSpellings } from '../decimals.ts';
import type { Json, Path } from '../json.ts';
import { createPositionFinder, DocumentError, type SourceLocation } from '../source-location.ts';
import { displayName, readTextFile } from './file.ts';
import { normalizeText } from './text.ts';
import { MAX_DEPTH, type ParseWarning, parseYaml, TOO_DEEP, type YamlDocument, type YamlOptions } from './yaml.ts';

/** One JSON or YAML document, with the source location of each value. */
export interface ParsedDocument {
  value: Json;
  /** The location of the value at `path`, or of the nearest value that encloses it. `withLocation` formats it. */
  locate(path: Path): SourceLocation;
  /** Each value that was not read as it was typed: `1.10`, a leading zero, `yes`, a duplicate key. */
  warnings(): ParseWarning[];
  /** Where the first YAML alias or merge key stands. `value` has them written out. */
  firstAlias?: SourceLocation;
}

// Text that starts like JSON gets a JSON error. Parsed as YAML, a comment or a missing quote would become part of a
// key.
const MEANT_AS_JSON = /^\s*(?:\[\s*)*(?:\{\s*["/]|\/[/*])/;

// A reviver makes parsing several times slower, so it runs only on text with a decimal or a very long number.
const MAY_LOSE_DIGITS = /[:,[]\s*-?\d+(?:\.\d+\s*[,\]}]|(?:\.\d+)?[eE])|\d{16}/;

/**
 * Reads JSON, or YAML as CloudFormation does. Empty documents are left out. Throws `DocumentError`.
 * See docs/assumptions.md#the-macro.
 */
export function parseDocuments(source: string, options: YamlOptions = {}): ParsedDocument[] {
  const text = normalizeText(source);
  const json = parseJson(text, options);
  if (json !== undefined) return [createJsonDocument(json, text, options.file)];
  return parseYaml(text, options)
    .filter(({ value }) => value !== null)
    .map((parsed) => ({
      ...createDocument(parsed.value, text, options.file, () => parsed),
      firstAlias: parsed.firstAlias,
    }));
}

/** As `parseDocuments`, for text that must hold exactly one. */
export function parseDocument(text: string, options: YamlOptions = {}): ParsedDocument {
  const [first, second] = parseDocuments(text, options);
  if (!first) throw new DocumentError({ file: options.file }, 'the document is empty');
  if (second) throw new DocumentError(second.locate([]), 'a second document starts here, and only one is expected');
  return first;
}

/** The one document in a file, or on standard input for `-`. */
export async function readDocument(path: string): Promise<ParsedDocument> {
  return parseDocument(await readTextFile(path), { file: displayName(path) });
}

function parseJson(text: string, { file, scalarsAsText }: YamlOptions): Json | undefined {
  if (!/^\s*[[{/]/.test(text)) return undefined;
  try {
    if (scalarsAsText) return JSON.parse(text, reviveAsText);
    return MAY_LOSE_DIGITS.test(text) ? storeSpellings(JSON.parse(text, keepDigits)) : JSON.parse(text);
  } catch (error) {
    if (error instanceof RangeError) throw new DocumentError({ file }, TOO_DEEP);
    if (!MEANT_AS_JSON.test(text) || /^---/m.test(text)) return undefined;
    throw toJsonSyntaxError(text, file, (error as Error).message);
  }
}

function reviveAsText(_key: string, value: Json, { source = '' }: { source?: string } = {}): Json {
  return typeof value === 'number' || typeof value === 'boolean' ? source : value;
}

/** As in YAML, a decimal keeps its spelling, and a whole number that JavaScript cannot hold stays text. */
function keepDigits(_key: string, value: Json, { source = '' }: { source?: string } = {}): Json {
  if (typeof value !== 'number') return value;
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? source : spellDecimal(source, value);
}

/** V8's message either gives a position or quotes the text. The quote is removed, because it may hold a secret. */
function toJsonSyntaxError(text: string, file: string | undefined, message: string): DocumentError {
  const stated = / in JSON at position (\d+)| at position (\d+)/.exec(message);
  const reason = stated ? message.slice(0, stated.index) : message.replace(/, (?:\.\.\.)?".*/s, '');
  const offset = stated ? Number(stated[1] ?? stated[2]) : findUnexpectedToken(text);
  const cause = text[offset] === '/' ? 'it cannot hold comments' : reason;
  return new DocumentError({ file, ...createPositionFinder(text)(offset) }, `not valid JSON: ${cause}`);
}

/** Finds the offset of the unexpected token by bisection: the shortest prefix of `text` that V8 reports it for. */
function findUnexpectedToken(text: string): number {
  let [good, bad] = [0, text.length + 1];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    try {
      JSON.parse(text.slice(0, middle));
      good = middle;
    } catch (error) {
      if ((error as Error).message.startsWith('Unexpected token')) bad = middle;
      else good = middle;
    }
  }
  return good;
}

function createJsonDocument(value: Json, text: string, file: string | undefined): ParsedDocument {
  if (isDeeperThan(MAX_DEPTH, value)) throw new DocumentError({ file }, TOO_DEEP);
  let parsed: YamlDocument[] | undefined;
  // JSON.parse gives no positions. JSON is also YAML, so the slower YAML parser finds them when they are first needed.
  return createDocument(value, text, file, () => {
    try {
      parsed ??= parseYaml(text, { file });
    } catch {
      parsed = [];
    }
    return parsed[0];
  });
}

function isDeeperThan(levels: number, value: Json): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(levels - 1, child));
}

function createDocument(
  value: Json,
  text: string,
  file: string | undefined,
  details: () => YamlDocument | undefined,
): ParsedDocument {
  const positionAt = createPositionFinder(text);
  return {
    value,
    warnings: () => details()?.warnings ?? [],
    locate(path: Path): SourceLocation {
      let positions = details()?.positions;
      for (const step of path) {
        const child = positions?.children?.get(step);
        if (!child || child.offset < 0) break;
        positions = child;
      }
      return { file, ...(positions && positionAt(positions.offset)), path };
    },
  };
}
