// Walks a template, uploads what it names by local path, and points it at the uploads.
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { QUOTAS } from '../cfn/index.ts';
import { parseDocuments, readTextFile } from '../input/files/index.ts';
import { copySpellings, InputError, isObject, type Json, stringifyJson } from '../input/index.ts';
import { longForm, readTemplateFile, type Template, writeTemplate } from '../template/index.ts';
import {
  ARTIFACT_PROPERTIES,
  type ArtifactProperty,
  INCLUDE_LOCATION,
  isLocalPath,
  METADATA_ARTIFACTS,
  pointAt,
  type StoredArtifact,
  splitS3Url,
} from './artifact-properties.ts';
import { holdsHandler } from './entry.ts';
import { evaluateText, evaluateValue, mentionsIdentifier, type ValueScope } from './known-values.ts';
import { type ArtifactStore, type LocalArtifact, storeArtifact, storeBytes } from './store-artifact.ts';

export interface PackageOptions {
  /** The stack's parameter values, which may decide a Handler or a loop's paths. Others take their defaults. */
  parameters?: ValueScope['parameters'];
  region?: string;
  /** Called for each file that is left out, and for each value of a nested template that YAML did not read as typed. */
  onWarning?(message: string): void;
}

type Mapping = Record<string, unknown>;

interface Packaging extends ValueScope, Pick<PackageOptions, 'onWarning'> {
  folder: string;
  store: ArtifactStore;
  /** The files of the nested templates on the way here. */
  parents: string[];
  /** Many resources often share one folder, which is then zipped once. */
  uploads: Map<string, Promise<StoredArtifact>>;
}

/** A property that may name a path, in the resource that it belongs to. */
interface Site {
  property: ArtifactProperty;
  /** The resource's properties, with those that it takes from SAM's `Globals`. */
  properties: Mapping;
  metadata?: unknown;
  /** The path to the properties in the template, for errors. */
  at: string[];
}

const LOOP = 'Fn::ForEach::';
/** With one of these, a SAM resource does not use the path in `Globals`. */
const INLINE_PROPERTIES = ['InlineCode', 'ImageUri', 'DefinitionBody'];

/**
 * Stores what a template names by local path, and returns the template pointing at the stored copies: the very
 * same object if it names nothing. Paths start at `folder`. Node code that Lambda could not run as it is gets bundled.
 * Write the result with `writeTemplate`, which keeps a number such as `4.0` as it was typed.
 */
export function packageTemplate(
  template: Template,
  folder: string,
  store: ArtifactStore,
  { parameters = {}, region, onWarning }: PackageOptions = {},
): Promise<Template> {
  const warned = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!warned.has(message)) onWarning?.(message);
    warned.add(message);
  };
  const scope = { template, parameters, region, loopItems: [] };
  return packageSections({ ...scope, folder, store, onWarning: warnOnce, parents: [], uploads: new Map() });
}

async function packageSections(packaging: Packaging): Promise<Template> {
  // The macro's index.ts would load the whole macro, and slow the start of every rehearsal.
  const { warnOfIgnoredMarks } = await import('../macro/wiring/marked-functions.ts');
  warnOfIgnoredMarks(packaging.template, packaging.onWarning);
  const template = packaging.template as unknown as Mapping;
  let result = await mapValues(template, (section, name) =>
    name === 'Resources' && isObject(section)
      ? packageResources(section, [name], packaging)
      : packageIncludes(section, [name], packaging),
  );
  for (const property of METADATA_ARTIFACTS) {
    result = await packageProperty(result, { property, properties: result, at: [] }, packaging);
  }
  return result as unknown as Template;
}

/** The same object if no value changes. */
async function mapValues<Node extends object>(
  node: Node,
  change: (value: unknown, key: string) => Promise<unknown>,
): Promise<Node> {
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(node)) entries.push([key, await change(value, key)]);
  if (entries.every(([key, value]) => value === (node as Mapping)[key])) return node;
  return copySpellings(
    Array.isArray(node) ? entries.map(([, value]) => value) : Object.fromEntries(entries),
    node,
  ) as Node;
}

function readPath(node: unknown, path: string[]): unknown {
  return path.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), node);
}

/** A copy of `node` with `value` at `path`. */
function withValueAt(node: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const mapping = isObject(node) ? node : {};
  return copySpellings({ ...mapping, [key]: withValueAt(mapping[key], rest, value) }, node);
}

function isLoop(key: string, value: unknown): value is [string, Json, Mapping] {
  return key.startsWith(LOOP) && Array.isArray(value) && typeof value[0] === 'string' && isObject(value[2]);
}

async function packageResources(resources: Mapping, at: string[], packaging: Packaging): Promise<Mapping> {
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(resources)) {
    if (isLoop(key, value)) entries.push(...(await packageLoop(key, value, at, packaging)));
    else
      entries.push([
        key,
        await packageResource(await packageIncludes(value, [...at, key], packaging), [...at, key], packaging),
      ]);
  }
  return entries.every(([key, value]) => value === resources[key]) ? resources : Object.fromEntries(entries);
}

/**
 * A loop whose items need different artifacts, as with `Code: src/${Name}`, becomes one loop for each item. The
 * transform still fills in everything else.
 */
async function packageLoop(
  key: string,
  loop: [string, Json, Mapping],
  at: string[],
  packaging: Packaging,
): Promise<[string, unknown][]> {
  const [identifier, collection, body] = loop;
  const packageBody = (loopItems: ValueScope['loopItems']): Promise<Mapping> =>
    packageResources(body, [...at, key, '2'], { ...packaging, loopItems: [...packaging.loopItems, ...loopItems] });
  const asOneLoop = (packaged: Mapping): [string, unknown][] => [
    [key, packaged === body ? loop : withValueAtIndex(loop, 2, packaged)],
  ];

  const items =
    mayNamePaths(body) && mentionsIdentifier(body, identifier) && (await evaluateValue(collection, packaging));
  if (!Array.isArray(items)) return asOneLoop(await packageBody([]));
  const bodies: Mapping[] = [];
  for (const item of items) bodies.push(await packageBody([[identifier, item]]));
  if (bodies.every((packaged) => isDeepStrictEqual(packaged, bodies[0]))) return asOneLoop(bodies[0] ?? body);
  return bodies.flatMap((packaged, index) =>
    Object.entries(renameLoops({ [key]: [identifier, [items[index]], packaged] }, `Item${index + 1}`)),
  );
}

function withValueAtIndex(list: unknown[], index: number, value: unknown): unknown[] {
  return copySpellings(list.with(index, value), list);
}

/** Each loop of a template needs a name of its own. */
function renameLoops(resources: Mapping, suffix: string): Mapping {
  return Object.fromEntries(
    Object.entries(resources).map(([key, value]) =>
      isLoop(key, value) ? [key + suffix, withValueAtIndex(value, 2, renameLoops(value[2], suffix))] : [key, value],
    ),
  );
}

function mayNamePaths(node: unknown): boolean {
  if (typeof node === 'string') return node === 'AWS::Include' || ARTIFACT_PROPERTIES.has(node);
  return typeof node === 'object' && node !== null && Object.values(node).some(mayNamePaths);
}

async function packageResource(resource: unknown, at: string[], packaging: Packaging): Promise<unknown> {
  if (!isObject(resource)) return resource;
  const type = String(resource.Type);
  const original = isObject(resource.Properties) ? resource.Properties : {};
  const globals = readPath(packaging.template.Globals, [type.match(/^AWS::Serverless::(\w+)$/)?.[1] ?? '']);
  const inherits = isObject(globals) && !INLINE_PROPERTIES.some((name) => name in original);
  const site = {
    properties: { ...(inherits && globals), ...original },
    metadata: resource.Metadata,
    at: [...at, 'Properties'],
  };
  let packaged: Mapping = original;
  for (const property of ARTIFACT_PROPERTIES.get(type) ?? []) {
    const implied = await findImpliedCode({ ...site, property }, packaging);
    packaged = await packageProperty(
      packaged,
      { ...site, properties: { ...site.properties, ...implied }, property },
      packaging,
    );
  }
  if (packaged === original) return resource;
  // The bundle is named after the Handler, and a transform fills in no identifier outside Fn::Sub.
  if (typeof original.Handler === 'string') packaged.Handler = await evaluateText(original.Handler, packaging);
  return withValueAt(resource, ['Properties'], packaged);
}

/**
 * The AWS CLI and SAM take the template's folder for a function that names no code. Here the folder must hold the
 * Handler's module too, so that a forgotten property does not upload an unrelated folder.
 * https://docs.aws.amazon.com/cli/latest/reference/cloudformation/package.html
 */
async function findImpliedCode({ property, properties, metadata, at }: Site, packaging: Packaging): Promise<Mapping> {
  const [name = ''] = property.path;
  const givesCode = (key: string): boolean => key === name || INLINE_PROPERTIES.includes(key) || key.startsWith('Fn::');
  if (property.kind !== 'function' || Object.keys(properties).some(givesCode)) return {};
  const handler = await evaluateText(properties.Handler, packaging);
  const hasEntryPoints = readPath(metadata, ['BuildProperties', 'EntryPoints']) !== undefined;
  if (!handler || !(hasEntryPoints || holdsHandler(packaging.folder, handler))) return {};
  packaging.onWarning?.(
    `${at.slice(0, -1).join('.')} has no ${name}, so its code is taken from the template's whole folder, ${packaging.folder}`,
  );
  return { [name]: '.' };
}

/** Packages the `Location` of every `AWS::Include` in `node`, which stands at `at`. */
async function packageIncludes(node: unknown, at: string[], packaging: Packaging): Promise<unknown> {
  if (typeof node !== 'object' || node === null) return node;
  if (isObject(node) && node.Name === 'AWS::Include' && at.slice(-2).includes('Fn::Transform')) {
    return packageProperty(node, { property: INCLUDE_LOCATION, properties: node, at }, packaging);
  }
  return mapValues(node, (child, key) => packageIncludes(child, [...at, key], packaging));
}

/** `target`, with the site's property pointing at its artifact. */
async function packageProperty(target: Mapping, site: Site, packaging: Packaging): Promise<Mapping> {
  const location = readPath(site.properties, site.property.path);
  const packaged = await packageLocation(location, site, packaging);
  return packaged === location ? target : (withValueAt(target, site.property.path, packaged) as Mapping);
}

async function packageLocation(location: unknown, site: Site, packaging: Packaging): Promise<unknown> {
  const choice = readPath(location, ['Fn::If']);
  if (Array.isArray(choice)) {
    // An empty branch stands for no value, and not for the template's folder.
    const packaged = await mapValues(choice, async (branch, index) =>
      index === '0' || branch === '' ? branch : packageLocation(branch, site, packaging),
    );
    return packaged === choice ? location : { 'Fn::If': packaged };
  }
  const isPerItem = packaging.loopItems.some(([identifier]) => mentionsIdentifier(location, identifier));
  const text = typeof location === 'string' || isPerItem ? await evaluateText(location, packaging) : undefined;
  if (text === undefined) return location;
  if (!isLocalPath(text)) return typeof location === 'string' ? splitS3Url(site.property, text) : location;

  const path = resolve(packaging.folder, text);
  if (existsSync(path)) return pointAt(site.property, await upload(path, site, packaging));
  const place = [packaging.parents.at(-1), [...site.at, ...site.property.path].join('.')].filter(Boolean).join(': ');
  const isUnfilled = site.at.some((key) => key.startsWith(LOOP)) && /[$&]\{/.test(text);
  const hint = isUnfilled
    ? ". A path can use a loop's identifier only if the collection is known before deployment"
    : '';
  throw new InputError(`${place}: there is nothing at ${text} (looked for ${path})${hint}`);
}

async function upload(path: string, site: Site, packaging: Packaging): Promise<StoredArtifact> {
  const { store, uploads, folder, onWarning } = packaging;
  const { property, properties, metadata } = site;
  if (property.kind === 'template') return uploadNestedTemplate(path, properties.Parameters, packaging);
  if (property === INCLUDE_LOCATION) {
    // CloudFormation refuses YAML aliases, so a snippet that has any is written out.
    // See docs/assumptions.md#settled-assumptions.
    const [snippet] = parseDocuments(await readTextFile(path), { file: path, tag: longForm });
    if (snippet?.firstAlias) return storeBytes(store, Buffer.from(stringifyJson(snippet.value)), '.json');
  }

  const artifact: LocalArtifact = { path, kind: property.kind, projectFolder: folder, onWarning };
  if (property.kind === 'function') {
    artifact.handler = await evaluateText(properties.Handler, packaging);
    artifact.runtime = await evaluateText(properties.Runtime, packaging);
    const declared = readPath(metadata, ['BuildProperties']);
    if (isObject(declared)) artifact.buildProperties = await evaluateBuildProperties(declared, packaging);
    // `sam build` keeps BuildProperties in the template that it writes, and names each folder by `SamResourceId`.
    // See docs/assumptions.md#settled-assumptions.
    const samId = readPath(metadata, ['SamResourceId']);
    artifact.isSamOutput = typeof samId === 'string' && path === resolve(folder, samId);
  }
  const key = JSON.stringify(artifact);
  const stored = uploads.get(key) ?? storeArtifact(store, artifact);
  uploads.set(key, stored);
  return stored;
}

function evaluateBuildProperties(declared: Mapping, scope: ValueScope): Promise<Mapping> {
  return mapValues(declared, async (value) =>
    Array.isArray(value) ? mapValues(value, (item) => evaluateText(item, scope)) : evaluateValue(value, scope),
  );
}

async function uploadNestedTemplate(file: string, given: unknown, outer: Packaging): Promise<StoredArtifact> {
  const parents = [...outer.parents, file];
  if (outer.parents.includes(file)) throw new InputError(`nested stacks form a cycle: ${parents.join(' -> ')}`);
  const template = await readTemplateFile(file, { onWarning: outer.onWarning });
  const parameters: ValueScope['parameters'] = {};
  for (const [name, node] of Object.entries(isObject(given) && mayNamePaths(template.Resources) ? given : {})) {
    parameters[name] = (await evaluateValue(node, outer))?.toString();
  }
  const packaged = await packageSections({
    ...outer,
    template,
    parameters,
    loopItems: [],
    folder: dirname(file),
    parents,
  });
  const bytes = Buffer.from(writeTemplate(packaged));
  if (bytes.length > QUOTAS.templateObjectBytes) {
    throw new InputError(`${file} takes ${bytes.length} bytes and CloudFormation takes 1 MB: split it into two stacks`);
  }
  return storeBytes(outer.store, bytes, '.json');
}
