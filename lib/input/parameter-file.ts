import { type Document, readDocument } from './documents.ts';
import { isObject, isScalar, type Json, type Path } from './json.ts';
import { DocumentError } from './place.ts';

export interface ParameterFile {
  parameters: Record<string, string>;
  /** The keys marked `UsePreviousValue`. */
  usePrevious: string[];
  /** From a CodePipeline template configuration. */
  tags: Record<string, string>;
  stackPolicy?: Json;
}

/**
 * Reads the AWS CLI's `[{ParameterKey, ParameterValue}]` and `["Key=Value"]`, CodePipeline's
 * `{Parameters, Tags, StackPolicy}`, or a plain map. Values are text as typed; a list is joined with commas.
 */
export async function readParameterFile(path: string): Promise<ParameterFile> {
  const document = await readDocument(path);
  const { value } = document;
  const repeated = document.alterations().find(({ typed }) => typed === undefined);
  if (repeated) throw new DocumentError(repeated.place, `${repeated.place.path.at(-1)} is given twice`);
  if (!isObject(value) || !['Parameters', 'Tags', 'StackPolicy'].some((key) => isSection(value[key]))) {
    return { ...readPairs(document, value, [], 'Parameter'), tags: {} };
  }
  return {
    ...readPairs(document, value.Parameters ?? {}, ['Parameters'], 'Parameter'),
    tags: readPairs(document, value.Tags ?? {}, ['Tags'], '').parameters,
    ...(value.StackPolicy !== undefined && { stackPolicy: value.StackPolicy }),
  };
}

/** As opposed to the value of a parameter that happens to be named `Tags`. */
function isSection(value: Json | undefined): boolean {
  return isObject(value) || (Array.isArray(value) && value.every(isObject));
}

function readPairs(document: Document, node: Json, path: Path, prefix: string): Omit<ParameterFile, 'tags'> {
  const [keyField, valueField] = [`${prefix}Key`, `${prefix}Value`];
  const values = new Map<string, string>();
  const usePrevious: string[] = [];
  const add = (key: string, value: string, at: Path): void => {
    if (values.has(key)) throw new DocumentError(document.locate(at), `${key} is given twice`);
    values.set(key, value);
  };
  if (isObject(node)) {
    for (const [key, value] of Object.entries(node)) add(key, textOf(document, value, [...path, key]), path);
  } else if (Array.isArray(node)) {
    for (const [index, entry] of node.entries()) {
      const at = [...path, index];
      const equals = typeof entry === 'string' ? entry.indexOf('=') : -1;
      if (typeof entry === 'string' && equals > 0) add(entry.slice(0, equals), entry.slice(equals + 1), at);
      else if (!isObject(entry) || typeof entry[keyField] !== 'string') {
        throw new DocumentError(document.locate(at), `expected "Key=Value", or ${keyField} and ${valueField}`);
      } else if (String(entry.UsePreviousValue) === 'true') usePrevious.push(entry[keyField]);
      else add(entry[keyField], textOf(document, entry[valueField], [...at, valueField]), at);
    }
  } else throw new DocumentError(document.locate(path), `expected a map, or a list of ${keyField} and ${valueField}`);
  return { parameters: Object.fromEntries(values), usePrevious };
}

function textOf(document: Document, value: Json | undefined, path: Path): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map((member, index) => textOf(document, member, [...path, index])).join(',');
  if (!isScalar(value))
    throw new DocumentError(document.locate(path), 'expected text, a number or a list; write "" for no text');
  const altered = document.alterations().findLast(({ place }) => String(place.path) === String(path));
  return altered?.typed ?? String(value);
}
