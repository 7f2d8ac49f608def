// Builds values from js-yaml's events. js-yaml's own builder keeps no positions, does not read scalars as
// CloudFormation does, and cannot limit how large aliases grow. See docs/assumptions.md#the-macro.

import {
  type AliasEvent,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from 'js-yaml';
import { spellDecimal, storeSpellings } from '../decimals.ts';
import { cloneJson, isObject, type Json, type JsonObject, type Path, setOwn } from '../json.ts';
import { createPositionFinder, DocumentError, type SourceLocation } from '../source-location.ts';
import { toYaml12 } from './to-yaml-12.ts';
import { differsFromTyped, parsePlainScalar } from './yaml-scalar.ts';

export const MAX_DEPTH = 2000;
export const TOO_DEEP = `it is nested more than ${MAX_DEPTH} levels deep`;
/** About how many characters all of a file's aliases may stand for. */
const MAX_ALIASED_SIZE = 8_000_000;
const NODE_SIZE = 8;

/** A value that was not read as it was typed, or a duplicate key. */
export interface ParseWarning {
  location: SourceLocation & { path: Path };
  message: string;
  /** The text of the scalar. It is undefined for a duplicate key. */
  typed?: string;
}

/** The offset in the text at which a node starts, or its key if it has one, and the same for its children. */
export interface PositionTree {
  offset: number;
  children?: Map<string | number, PositionTree>;
}

export interface YamlDocument {
  value: Json;
  positions: PositionTree;
  warnings: ParseWarning[];
  /** Where the first alias or merge key stands. */
  firstAlias?: SourceLocation;
}

export interface YamlOptions {
  file?: string;
  /** Reads unquoted numbers and booleans as the text that was typed. */
  scalarsAsText?: boolean;
  /** Turns the node `!name value` into a value, or returns undefined for a tag that it does not know. */
  tag?: (name: string, value: Json) => Json | undefined;
}

type NodeEvent = ScalarEvent | SequenceEvent | MappingEvent;

interface ParsedNode {
  value: Json;
  positions: PositionTree;
}

interface YamlReader extends YamlOptions {
  text: string;
  events: Event[];
  next: number;
  path: (string | number)[];
  anchors: Map<string, ParsedNode & { size: number }>;
  /** About how many characters have been read, counting each alias as the value that it stands for. */
  size: number;
  aliasedSize: number;
  warnings: ParseWarning[];
  firstAlias?: SourceLocation;
  positionAt: ReturnType<typeof createPositionFinder>;
}

export function parseYaml(text: string, options: YamlOptions): YamlDocument[] {
  const positionAt = createPositionFinder(text);
  try {
    const events = tokenize(text);
    const counts = { next: 0, size: 0, aliasedSize: 0 };
    const reader: YamlReader = {
      ...options,
      ...counts,
      text,
      events,
      positionAt,
      path: [],
      anchors: new Map(),
      warnings: [],
    };
    const documents: YamlDocument[] = [];
    while (events[reader.next++]?.type === EVENT_ID.DOCUMENT) {
      if (consumeEnd(reader)) continue;
      const { value, positions } = readNode(reader);
      const { warnings, firstAlias } = reader;
      documents.push({ value: storeSpellings(value), positions, warnings: warnings.splice(0), firstAlias });
      reader.firstAlias = undefined;
      reader.anchors.clear();
      reader.next++;
    }
    return documents;
  } catch (error) {
    if (error instanceof RangeError) throw new DocumentError({ file: options.file }, TOO_DEEP);
    if (!(error instanceof YAMLException)) throw error;
    const location = { file: options.file, ...(error.mark && positionAt(error.mark.position)) };
    throw new DocumentError(location, explainSyntaxError(error.reason, text.split('\n'), (location.line ?? 0) - 1));
  }
}

function tokenize(text: string): Event[] {
  try {
    return parseEvents(text, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (!(error instanceof YAMLException) || error.reason.includes('maxDepth')) throw error;
    const events = parseEvents(toYaml12(text), { maxDepth: MAX_DEPTH });
    // `toYaml12` has joined the lines of some scalars. Their values are read from the original text, whose line breaks
    // must still be folded, so the fast path is turned off.
    return events.map((event) => (event.type === EVENT_ID.SCALAR ? { ...event, fast: false } : event));
  }
}

function explainSyntaxError(reason: string, lines: string[], index: number): string {
  const line = lines[index] ?? '';
  if (reason.includes('maxDepth')) return TOO_DEEP;
  if (/!\w+\s+!\w+/.test(line)) return 'a YAML node cannot carry two tags: write the outer one in its long form';
  if (line.startsWith('```')) return 'this is a Markdown fence: remove it, and the one that closes it';
  // The tokenizer may report a no-break space after a key only on the following line.
  if (`${lines[index - 1]}${line}`.includes('\u00a0')) return 'not valid YAML: there is a no-break space near here';
  if (reason === 'deficient indentation') return 'not valid YAML: a bracket, quote or comma is missing near here';
  return `not valid YAML: ${reason}`;
}

function consumeEnd(reader: YamlReader): boolean {
  if (reader.events[reader.next]?.type !== EVENT_ID.POP) return false;
  reader.next++;
  return true;
}

function locateOffset(reader: YamlReader, offset: number): ParseWarning['location'] {
  return { file: reader.file, ...(offset >= 0 && reader.positionAt(offset)), path: [...reader.path] };
}

function refuse(reader: YamlReader, offset: number, reason: string): never {
  throw new DocumentError(locateOffset(reader, offset), reason);
}

function readNode(reader: YamlReader): ParsedNode {
  const event = reader.events[reader.next++] as NodeEvent | AliasEvent;
  if (event.type === EVENT_ID.ALIAS) return readAlias(reader, event);
  const sizeBefore = reader.size;
  reader.size += NODE_SIZE;
  const tag = event.tagStart < 0 ? undefined : reader.text.slice(event.tagStart, event.tagEnd);
  let node: ParsedNode;
  if (event.type === EVENT_ID.SCALAR) node = readScalar(reader, event, tag);
  else node = event.type === EVENT_ID.SEQUENCE ? readSequence(reader, event) : readMapping(reader, event);
  if (tag !== undefined) node = applyTag(reader, tag, node, event.tagStart);
  if (event.anchorStart >= 0) {
    const name = reader.text.slice(event.anchorStart, event.anchorEnd);
    reader.anchors.set(name, { ...node, size: reader.size - sizeBefore });
  }
  return node;
}

function readAlias(reader: YamlReader, { anchorStart, anchorEnd }: AliasEvent): ParsedNode {
  const name = reader.text.slice(anchorStart, anchorEnd);
  const target = reader.anchors.get(name);
  if (!target)
    refuse(reader, anchorStart, `the alias *${name} does not follow a finished anchor; quote it if it is text`);
  reader.firstAlias ??= locateOffset(reader, anchorStart - 1);
  reader.size += target.size;
  reader.aliasedSize += target.size;
  if (reader.aliasedSize > MAX_ALIASED_SIZE) {
    refuse(reader, anchorStart, `the aliases stand for more than ${MAX_ALIASED_SIZE / 1e6} MB, which is too large`);
  }
  return { value: cloneJson(target.value), positions: { ...target.positions, offset: anchorStart - 1 } };
}

function readScalar(reader: YamlReader, event: ScalarEvent, tag: string | undefined): ParsedNode {
  const typed = getScalarValue(reader.text, event);
  const positions = { offset: findScalarStart(event) };
  reader.size += typed.length;
  if (tag !== undefined || event.style !== SCALAR_STYLE.PLAIN) return { value: typed, positions };
  const value = parsePlainScalar(typed);
  if (reader.scalarsAsText && value !== null) return { value: typed, positions };
  if (differsFromTyped(typed, value)) {
    const message = `${typed} is read as the ${typeof value} ${value}; quote it to keep it as typed`;
    reader.warnings.push({ location: locateOffset(reader, positions.offset), message, typed });
  }
  return { value: typeof value === 'number' ? spellDecimal(typed, value) : value, positions };
}

function findScalarStart({ style, valueStart }: ScalarEvent): number {
  return style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED ? valueStart - 1 : valueStart;
}

function readSequence(reader: YamlReader, { start }: SequenceEvent): ParsedNode {
  const value: Json[] = [];
  const children: PositionTree['children'] = new Map();
  while (!consumeEnd(reader)) {
    reader.path.push(value.length);
    const child = readNode(reader);
    reader.path.pop();
    children.set(value.length, child.positions);
    value.push(child.value);
  }
  return { value, positions: { offset: start, children } };
}

function readMapping(reader: YamlReader, { start }: MappingEvent): ParsedNode {
  const value: JsonObject = {};
  const children: PositionTree['children'] = new Map();
  while (!consumeEnd(reader)) {
    const event = reader.events[reader.next++];
    if (event?.type !== EVENT_ID.SCALAR) refuse(reader, start, 'a key must be text; quote a value that starts with {{');
    // Keys are text as typed, so that an account id keeps its leading zero.
    const key = getScalarValue(reader.text, event);
    const offset = findScalarStart(event);
    const tag = event.tagStart < 0 ? '!!str' : reader.text.slice(event.tagStart, event.tagEnd);
    if (tag !== '!!str') refuse(reader, event.tagStart, `a key cannot carry the tag ${tag}`);
    reader.size += key.length;
    reader.path.push(key);
    if (children.has(key)) {
      const message = 'duplicate key: the last value wins and the earlier one is lost';
      reader.warnings.push({ location: locateOffset(reader, offset), message });
    }
    const child = readNode(reader);
    if (key === '<<' && event.style === SCALAR_STYLE.PLAIN) {
      reader.firstAlias ??= locateOffset(reader, offset);
      if (!mergeInto(value, child.value)) refuse(reader, offset, 'a merge key takes a mapping or a list of mappings');
    } else {
      setOwn(value, key, child.value);
      children.set(key, { offset, children: child.positions.children });
    }
    reader.path.pop();
  }
  return { value, positions: { offset: start, children } };
}

function mergeInto(target: JsonObject, merged: Json): boolean {
  const sources = Array.isArray(merged) ? merged : [merged];
  if (!sources.every(isObject)) return false;
  for (const [key, value] of sources.flatMap((source) => Object.entries(source))) {
    if (!Object.hasOwn(target, key)) setOwn(target, key, value);
  }
  return true;
}

const SCALAR_TAGS: Record<string, string> = {
  '!!int': 'number',
  '!!float': 'number',
  '!!bool': 'boolean',
  '!!null': 'object',
};

function applyTag(reader: YamlReader, tag: string, node: ParsedNode, offset: number): ParsedNode {
  if (['!', '!!str', '!!seq', '!!map'].includes(tag)) return node;
  if (tag in SCALAR_TAGS) {
    const value = parsePlainScalar(String(node.value));
    if (typeof value !== SCALAR_TAGS[tag]) refuse(reader, offset, `the value is not a valid ${tag}`);
    return { ...node, value: typeof value === 'number' ? spellDecimal(String(node.value), value) : value };
  }
  const value = tag.startsWith('!!') ? undefined : reader.tag?.(tag.slice(1), node.value);
  if (value === undefined) refuse(reader, offset, `the YAML tag ${tag} is not supported`);
  const keys = isObject(value) ? Object.keys(value) : [];
  return { value, positions: { offset, children: new Map(keys.map((key) => [key, { ...node.positions, offset }])) } };
}
