// Reads what `-f` names: a template, or manifests that become one.

import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, parse, resolve } from 'node:path';
import { displayName, parseDocuments, readTextFile } from '../input/files/index.ts';
import { InputError, isObject } from '../input/index.ts';
import { longForm, parseTemplate, type Template } from '../template/index.ts';
import { type CdkStack, isCloudAssembly, readCdkStacks, selectCdkStack } from './cloud-assembly.ts';
import { type InputFile, isMeantAsManifest, toLogicalId } from './manifests/manifest.ts';

/** A template as its author wrote it: no transform has run. */
export interface TemplateSource {
  template: Template;
  /** The template's own text, comments included, where it has one. */
  text?: string;
  /** It is the stack's present template, which is not sent again. */
  isDeployed?: boolean;
  /** Where its local paths start. */
  folder: string;
  /** Maps a name given with `-p` to the template's parameter. A manifest's name differs from its logical id. */
  parameterFor?(name: string): string;
  /** Present for a stack of a cloud assembly. */
  cdkStack?: CdkStack;
}

function parseTemplateSource(path: string, text: string, onWarning?: (message: string) => void): TemplateSource {
  return {
    template: parseTemplate(text, { file: displayName(path), onWarning }),
    text,
    folder: dirname(resolve(path)),
  };
}

export async function readTemplateSource(path: string): Promise<TemplateSource> {
  return parseTemplateSource(path, await readTextFile(path));
}

const READABLE = /\.(ya?ml|json)$/i;
const NEVER_MANIFESTS = /^(\.|node_modules$|(package|package-lock|[tj]sconfig[\w.-]*)\.json$|stackhand\.ya?ml$)/;
const MAX_FILES = 2000;

/** Reads what `-f` names: one template, manifests in files and folders, or the stack `stackName` of a cloud assembly. */
export async function readSource(
  paths: string[],
  namespace: string,
  warn: (message: string) => void,
  stackName?: string,
): Promise<TemplateSource> {
  const assembly = paths.find(isCloudAssembly);
  if (assembly !== undefined) {
    if (paths.length > 1) throw new InputError(`${assembly} is a cloud assembly, which -f takes only on its own`);
    const cdkStack = selectCdkStack(assembly, stackName);
    for (const { id, name } of readCdkStacks(assembly)) {
      if (cdkStack.needs.includes(id)) warn(`${cdkStack.name} depends on ${name}, which is left out: apply that first`);
    }
    return { ...(await readTemplateSource(cdkStack.templateFile)), cdkStack };
  }
  const files: InputFile[] = [];
  const seen = new Set<string>();
  for (const given of paths) {
    const inFolder = isFolder(given);
    for (const path of inFolder ? listManifestFiles(given, seen) : [given]) {
      if (seen.has(resolve(path))) continue;
      seen.add(resolve(path));
      const file = await readInputFile(path);
      const values = file.documents.map(({ value }) => value);
      if (values.some(isMeantAsManifest)) files.push(file);
      else if (!inFolder && paths.length === 1) return parseTemplateSource(path, file.text, warn);
      else if (values.some((value) => isObject(value) && 'Resources' in value)) {
        const message = `${displayName(path)} is a template, which -f takes only on its own`;
        if (!inFolder) throw new InputError(message);
        warn(`${message}: it is left out`);
      } else if (!inFolder) files.push(file);
      else if (values.length > 0) warn(`${path} holds no manifest: it is left out`);
    }
  }
  if (files.length === 0) throw new InputError(`there are no manifests in ${paths.join(', ')}`);
  const { buildManifestTemplate: templateOfManifests } = await import('./manifests/index.ts');
  const template = await templateOfManifests(files, namespace, warn);
  return { template, folder: resolve(), parameterFor: toLogicalId };
}

async function readInputFile(path: string): Promise<InputFile> {
  const text = await readTextFile(path);
  const documents = parseDocuments(text, { file: displayName(path), tag: longForm });
  return { path, folder: dirname(resolve(path)), text, documents };
}

function isFolder(path: string): boolean {
  return path !== '-' && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
}

/** Subfolders are read too: a manifest that was passed over would have its resource deleted. */
function* listManifestFiles(folder: string, seen: Set<string>): Iterable<string> {
  const real = realpathSync(folder);
  if (seen.has(real)) return;
  seen.add(real);
  for (const name of readdirSync(folder).sort()) {
    if (NEVER_MANIFESTS.test(name)) continue;
    if (seen.size > MAX_FILES) throw new InputError(`there are more than ${MAX_FILES} files and folders to read`);
    const path = join(folder, name);
    if (isFolder(path)) yield* listManifestFiles(path, seen);
    else if (READABLE.test(name)) yield path;
  }
}

/**
 * The stack's name when none is given: the file's or folder's, or the enclosing folder's for a generic name such as
 * `template`.
 */
export function guessStackName([path, other]: string[]): string {
  if (path !== undefined && path !== '-' && other === undefined) {
    if (isCloudAssembly(path)) return selectCdkStack(path).name;
    const full = resolve(path);
    const own = isFolder(full) ? basename(full) : parse(full).name;
    const telling = /^(template|stack|manifests?)$/i.test(own) ? basename(dirname(full)) : own;
    const name = telling.replace(/[^A-Za-z0-9]+/g, '-').replace(/^-|-$/g, '');
    if (/^[A-Za-z]/.test(name)) return name;
  }
  throw new InputError('say which stack, with --stack NAME');
}
