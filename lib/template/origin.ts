// Remembers the file that a template was parsed from, for the locations in errors and warnings.
import type { ParsedDocument } from '../input/files/index.ts';
import {
  isCollection,
  isObject,
  type JsonObject,
  own,
  type Path,
  type SourceLocation,
  withLocation,
} from '../input/index.ts';
import type { Template } from './types.ts';

// Keyed by the Resources section, so that a shallow copy of a template still knows its file.
const documents = new WeakMap<object, ParsedDocument>();
const warned = new WeakSet<ParsedDocument>();

export function rememberOrigin(template: Template, document: ParsedDocument): void {
  documents.set(template.Resources, document);
}

/** Makes errors in `template`, a copy of `source`, point into the file of `source`. */
export function inheritOrigin(template: Template, source: Template): void {
  const document = documents.get(source.Resources);
  if (document) rememberOrigin(template, document);
}

/** The path, with file, line and column if the template was parsed from text. */
export function locateInTemplate(template: Template, path: Path): SourceLocation {
  return documents.get(template.Resources)?.locate(path) ?? { path };
}

/**
 * Where the template's text has its first YAML alias or merge key. CloudFormation refuses such text.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/template-formats.html
 */
export function findAlias(template: Template): SourceLocation | undefined {
  return documents.get(template.Resources)?.firstAlias;
}

const ENDS_IN_ZERO = /^-?(0|[1-9]\d*)\.\d+0$/;

/**
 * Whether `typed` is a decimal that CloudFormation and Stackhand both pass on as typed: `4.0`, but not `1.10`.
 * See docs/assumptions.md#the-macro.
 */
export function isKeptDecimal(typed: string | undefined): boolean {
  return /^-?(0|[1-9]\d*)\.(0|\d*[1-9])$/.test(typed ?? '');
}

/** Reports the values that were not read as they were typed. Each file is reported only once. */
export function reportParseWarnings(template: Template, onWarning: ((message: string) => void) | undefined): void {
  const document = documents.get(template.Resources);
  if (!document || !onWarning || warned.has(document)) return;
  warned.add(document);
  for (const { location, message, typed } of document.warnings()) {
    if (isKeptDecimal(typed) && !reachesMacro(template, location.path)) continue;
    if (isNoEchoValue(template, location.path)) {
      onWarning(
        withLocation(location, 'this NoEcho value is not read as it was typed; quote it, and give it only once'),
      );
    } else if (isKeptDecimal(typed)) onWarning(withLocation(location, `in the macro's Lambda, ${message}`));
    else if (ENDS_IN_ZERO.test(typed ?? '') && !reachesMacro(template, location.path)) {
      onWarning(withLocation(location, `${message}. Stackhand passes ${typed} on, but CloudFormation may shorten it`));
    } else onWarning(withLocation(location, message));
  }
}

/**
 * Whether the value at `path` passes through Stackhand's macro, whose runtime parses `4.0` as 4. The macro recovers a
 * parameter's `Default` from the value that CloudFormation supplies. See docs/assumptions.md#the-macro.
 */
function reachesMacro(template: Template, path: Path): boolean {
  const namesStackhand = (transforms: unknown): boolean =>
    [transforms].flat().some((entry) => /^Stackhand(-|$)/.test(String(isObject(entry) ? entry.Name : entry)));
  if (path[0] === 'Parameters' && path[2] === 'Default') return false;
  let node: unknown = template;
  for (const step of path) {
    if (isObject(node) && namesStackhand(node['Fn::Transform'])) return true;
    node = isCollection(node) ? own(node as JsonObject, String(step)) : undefined;
  }
  return namesStackhand(template.Transform);
}

function isNoEchoValue(template: Template, [section, name, key]: Path): boolean {
  const declared = section === 'Parameters' && (key === 'Default' || key === 'AllowedValues');
  return declared && String(template.Parameters?.[String(name)]?.NoEcho).toLowerCase() === 'true';
}

/** Finds the path of `node` in `root`, by identity. */
export function findPath(root: unknown, node: object): Path | undefined {
  if (root === node) return [];
  if (typeof root !== 'object' || root === null) return undefined;
  for (const [key, child] of Array.isArray(root) ? root.entries() : Object.entries(root)) {
    const rest = findPath(child, node);
    if (rest) return [key, ...rest];
  }
  return undefined;
}
