// Stack parameters as users give them: in `-p` flags and in files. Every command reads them here.

import { InputError } from '../errors.ts';
import { isObject, isScalar, type Json, type JsonObject, type Path } from '../json.ts';
import { DocumentError } from '../source-location.ts';
import { didYouMean } from '../suggest.ts';
import { type ParsedDocument, parseDocument } from './documents.ts';
import { displayName, readTextFile } from './file.ts';

interface ParameterValues {
  parameters: Record<string, string>;
  /** The keys marked `UsePreviousValue`. */
  usePrevious: string[];
}

export interface ParameterFile extends ParameterValues {
  /** From a CodePipeline template configuration or a Git sync deployment file. */
  tags: Record<string, string>;
  stackPolicy?: Json;
}

/** The parameters that a command was given. */
export interface GivenParameters extends Omit<ParameterFile, 'stackPolicy'> {
  /** The last policy given, with the file that holds it. */
  stackPolicy?: { file: string; value: Json };
  /** The keys whose value comes from a flag. */
  fromFlags: string[];
}

/** Null stands for `UsePreviousValue`. */
type Pair = [key: string, value: string | null];

const FILE_SCHEME = /^fileb?:\/\//;
const SHORTHAND =
  /^(?:ParameterKey=[^,]*,|(?:ParameterValue|UsePreviousValue)=.*,)\s*(?:Parameter(?:Key|Value)|UsePreviousValue)=/s;
const CODE_PIPELINE_KEYS = ['Parameters', 'Tags', 'StackPolicy'];
const GIT_SYNC_KEYS = ['parameters', 'tags', 'template-file-path'];

/**
 * Reads a command's `--parameters` files and `-p` flags. A later file overrides an earlier one, and the flags
 * override them all. A flag is `Key=Value`, the AWS CLI's `ParameterKey=Key,ParameterValue=Value`, or `file://path`.
 * The AWS CLI gives its items to `--parameters`, so one among `files` counts as a flag.
 */
export async function readParameters(
  files: readonly string[] = [],
  flags: readonly string[] = [],
): Promise<GivenParameters> {
  const paths = [...files.filter((file) => !SHORTHAND.test(file)), ...flags.filter((flag) => FILE_SCHEME.test(flag))];
  if (paths.filter((path) => path === '-').length > 1) throw new InputError('standard input can be read only once');
  const pairs: Pair[] = [];
  const rest: Pick<GivenParameters, 'tags' | 'stackPolicy'> = { tags: {} };
  for (const path of paths) {
    const { parameters, usePrevious, tags, stackPolicy } = await readParameterFile(path);
    pairs.push(...Object.entries(parameters), ...usePrevious.map((key): Pair => [key, null]));
    rest.tags = { ...rest.tags, ...tags };
    if (stackPolicy !== undefined) rest.stackPolicy = { file: path, value: stackPolicy };
  }
  const flagPairs = [...files.filter((file) => SHORTHAND.test(file)), ...flags]
    .filter((flag) => !FILE_SCHEME.test(flag))
    .map((flag) =>
      parsePair(flag, (reason) => {
        throw new InputError(`a -p value cannot be read: ${reason}`);
      }),
    );
  return { ...splitPairs(new Map([...pairs, ...flagPairs])), ...rest, fromFlags: flagPairs.map(([key]) => key) };
}

/**
 * Reads the AWS CLI's `[{ParameterKey, ParameterValue}]` and `["Key=Value"]`, CodePipeline's `{Parameters, Tags,
 * StackPolicy}`, Git sync's `{parameters, tags}`, a plain map, or `Key=Value` lines. Values are text as typed, and a
 * list is joined with commas. `path` may start with `file://`.
 */
export async function readParameterFile(path: string): Promise<ParameterFile> {
  const localPath = path.replace(FILE_SCHEME, '');
  const file = displayName(localPath);
  const text = await readTextFile(localPath);
  const firstLine = text.split('\n').find(holdsContent) ?? '';
  if (/^\s*(?:export\s+)?\w+\s*=/.test(firstLine)) return { ...readLines(text, file), tags: {} };

  const document = parseDocument(text, { file, scalarsAsText: true });
  const repeated = document.warnings().find(({ typed }) => typed === undefined);
  if (repeated) throw new DocumentError(repeated.location, `${repeated.location.path.at(-1)} is given twice`);
  const { value } = document;
  const layout = isObject(value) ? findLayout(value) : undefined;
  if (!isObject(value) || !layout) return { ...readPairs(document, value, [], 'Parameter'), tags: {} };

  const [parametersKey = '', tagsKey = ''] = layout;
  // An input file of `aws cloudformation create-stack` has many other keys. Anywhere else, such a key is likely to be
  // a parameter, which would be lost.
  const mayHaveOthers = value.Parameters !== undefined || value.StackName !== undefined;
  const unknown = mayHaveOthers ? undefined : Object.keys(value).find((key) => !layout.includes(key));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, layout) || `; in this format, parameters go under ${parametersKey}`;
    throw new DocumentError(document.locate([unknown]), `unknown key${hint}`);
  }
  return {
    ...readPairs(document, value[parametersKey] ?? {}, [parametersKey], 'Parameter'),
    tags: readPairs(document, value[tagsKey] ?? {}, [tagsKey], '').parameters,
    ...(value.StackPolicy !== undefined && { stackPolicy: value.StackPolicy }),
  };
}

/** The top-level keys of the file's format, or undefined for a plain map, in which a parameter may be named `Tags`. */
function findLayout(top: JsonObject): string[] | undefined {
  if (top['template-file-path'] !== undefined) return GIT_SYNC_KEYS;
  const isSection = (value: Json | undefined): boolean =>
    isObject(value) || (Array.isArray(value) && value.every(isObject));
  const holdsItems = (value: Json | undefined): boolean =>
    Array.isArray(value) && value.every((item) => /^\w+=/.test(String(item)));
  return [CODE_PIPELINE_KEYS, GIT_SYNC_KEYS].find(
    (keys) => keys.some((key) => isSection(top[key])) || holdsItems(top[keys[0] as string]),
  );
}

function holdsContent(line: string): boolean {
  return !/^\s*(#|$)/.test(line);
}

/** Reads `Key=Value`, or the AWS CLI's shorthand. No message quotes the text, which may hold a secret. */
function parsePair(text: string, refuse: (reason: string) => never): Pair {
  if (SHORTHAND.test(text)) return parseShorthand(text, refuse);
  const equals = text.indexOf('=');
  if (equals < 1) refuse('write it as KEY=VALUE');
  return [text.slice(0, equals), text.slice(equals + 1)];
}

/** The AWS CLI needs a comma in a value to be quoted or escaped. Here a bare one works too. */
function parseShorthand(text: string, refuse: (reason: string) => never): Pair {
  if (/\sParameterKey=[^,]*,/.test(text.replace(/,\s+/g, ','))) refuse('give one ParameterKey on each line or flag');
  const fields = new Map<string, string>();
  for (const field of text.split(/(?<!\\),\s*(?=(?:ParameterKey|ParameterValue|UsePreviousValue)=)/)) {
    const [name = '', value = ''] = field.split(/=(.*)/s);
    if (fields.has(name)) refuse(`${name} is given twice`);
    fields.set(name, unquote(value) ?? value.replaceAll('\\,', ','));
  }
  const key = fields.get('ParameterKey') || refuse('ParameterKey is missing');
  const value = fields.get('ParameterValue');
  if (fields.get('UsePreviousValue')?.toLowerCase() === 'true') return [key, null];
  return [key, value ?? refuse(`${key} needs a ParameterValue, or UsePreviousValue=true`)];
}

/** The text inside matching quotes, or undefined if `text` is not quoted as a whole. */
function unquote(text: string): string | undefined {
  const [, quote, inside] = /^(["'])((?:\\.|(?!\1)[^\\])*)\1$/s.exec(text) ?? [];
  return inside?.replaceAll(`\\${quote}`, quote as string);
}

/** As in an `.env` file, a line may start with `export`, and quotes keep the spaces around a value. */
function readLines(text: string, file: string): ParameterValues {
  const pairs = new Map<string, string | null>();
  for (const [index, line] of text.split('\n').entries()) {
    if (!holdsContent(line)) continue;
    const refuse = (reason: string): never => {
      throw new DocumentError({ file, line: index + 1, column: 1 }, reason);
    };
    const item = line.trim().replace(/^export\s+(?=\w)/, '');
    const [key, value] = SHORTHAND.test(item) ? parseShorthand(item, refuse) : parseLine(item, refuse);
    if (pairs.has(key)) refuse(`${key} is given twice`);
    pairs.set(key, value);
  }
  return splitPairs(pairs);
}

function parseLine(line: string, refuse: (reason: string) => never): Pair {
  const [, key, typed = ''] = /^(\w[\w.-]*)\s*=\s*(.*)$/s.exec(line) ?? [];
  if (key === undefined) refuse('expected Key=Value');
  const [, quoted = ''] = /^("(?:\\.|[^"\\])*"|'[^']*')(?:\s+#.*)?$/s.exec(typed) ?? [];
  if (quoted) return [key, quoted.startsWith("'") ? quoted.slice(1, -1) : (unquote(quoted) as string)];
  // An `.env` file ends a value at ` #`, and the AWS CLI does not. Either guess could deploy a wrong value.
  if (/\s#/.test(line)) refuse(`put the value of ${key} in quotes, to show whether # starts a comment`);
  if (/^(["'])(?!.*\1)/s.test(typed)) refuse(`the quote in the value of ${key} is not closed on its line`);
  return [key, typed];
}

function readPairs(document: ParsedDocument, node: Json, path: Path, prefix: string): ParameterValues {
  const [keyField, valueField] = [`${prefix}Key`, `${prefix}Value`];
  if (isObject(node)) {
    return splitPairs(Object.entries(node).map(([key, value]) => [key, readValue(document, value, [...path, key])]));
  }
  if (!Array.isArray(node)) {
    const expected = `expected a map, a list of ${keyField} and ${valueField}, or Key=Value lines`;
    throw new DocumentError(document.locate(path), expected);
  }
  const pairs = new Map<string, string | null>();
  for (const [index, entry] of node.entries()) {
    const refuse = (reason: string): never => {
      throw new DocumentError(document.locate([...path, index]), reason);
    };
    let pair: Pair;
    if (typeof entry === 'string' && entry.indexOf('=') > 0) pair = parsePair(entry, refuse);
    else if (isObject(entry) && typeof entry[keyField] === 'string') {
      const usesPrevious = /^(true|yes|on)$/i.test(String(entry.UsePreviousValue));
      pair = [
        entry[keyField],
        usesPrevious ? null : readValue(document, entry[valueField], [...path, index, valueField]),
      ];
    } else pair = refuse(`expected "Key=Value", or ${keyField} and ${valueField}`);
    if (pairs.has(pair[0])) refuse(`${pair[0]} is given twice`);
    pairs.set(...pair);
  }
  return splitPairs(pairs);
}

function readValue(document: ParsedDocument, value: Json | undefined, path: Path): string {
  if (Array.isArray(value)) return value.map((item, index) => readValue(document, item, [...path, index])).join(',');
  if (isScalar(value)) return String(value);
  throw new DocumentError(document.locate(path), 'expected text, a number or a list; write "" for no text');
}

function splitPairs(pairs: Iterable<Pair>): ParameterValues {
  const all = [...pairs];
  return {
    parameters: Object.fromEntries(all.filter((pair): pair is [string, string] => pair[1] !== null)),
    usePrevious: all.filter(([, value]) => value === null).map(([key]) => key),
  };
}
