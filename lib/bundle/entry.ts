// Decides whether a Node function's code runs on Lambda as it is, and if not, which module to bundle.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { basename, dirname, extname, join, parse, posix, relative, resolve, sep } from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import { InputError } from '../input/index.ts';
import { packagePath } from '../platform/index.ts';
import { findPackage, isWithin, readDependencies, readPackageJson } from './files.ts';

export const JAVASCRIPT = ['.js', '.mjs', '.cjs'];
export const TYPESCRIPT = ['.ts', '.mts', '.cts', '.tsx'];

/** The module and the export that a `Handler` such as `src/app.handler` names. */
export function parseHandler(handler: string): { module: string; exported?: string } {
  const module = handler.replace(/\.[^/]*$/, '');
  return { module: posix.normalize(module), exported: handler.slice(module.length).split('.')[1] };
}

/** Whether `folder` has the handler's module, in any language. Python writes `src/app.py` as `src.app`. */
export function holdsHandler(folder: string, handler: string): boolean {
  const { module } = parseHandler(handler);
  return [module, module.replaceAll('.', '/')].some((name) => {
    const base = join(folder, name);
    const siblings =
      existsSync(dirname(base)) && statSync(dirname(base)).isDirectory() ? readdirSync(dirname(base)) : [];
    return siblings.some((file) => parse(file).name === basename(base) && !/\.(ya?ml|json|template)$/.test(file));
  });
}

/** The module to bundle for the code at `path`, or undefined when it is zipped as it is. `entryPoints` are SAM's. */
export async function findEntry(path: string, handler: string, entryPoints: string[]): Promise<string | undefined> {
  if (statSync(path).isFile()) return [...JAVASCRIPT, ...TYPESCRIPT].includes(extname(path)) ? path : undefined;
  if (isWithin(packagePath('dist', 'functions'), path)) return undefined;
  const { module } = parseHandler(handler);
  const script = findScript(path, handler);
  const declared = chooseEntryPoint(path, module, entryPoints);
  const mustBuild = declared !== script || entryPoints.some((entry) => TYPESCRIPT.includes(extname(entry)));
  if (declared && mustBuild) return declared;
  if (!script) return findFile(join(path, module), TYPESCRIPT);
  return (await needsBundling(script, path)) ? script : undefined;
}

/** The JavaScript file in `folder` that Lambda would load for `handler`. */
export function findScript(folder: string, handler: string): string | undefined {
  return findFile(join(folder, parseHandler(handler).module), JAVASCRIPT);
}

function findFile(base: string, extensions: string[]): string | undefined {
  return extensions.map((extension) => base + extension).find((file) => existsSync(file) && statSync(file).isFile());
}

/** SAM writes `src/app.ts` to `app.js`, so the handler's module is the end of an entry point's path. */
function chooseEntryPoint(folder: string, module: string, entryPoints: string[]): string | undefined {
  const matching = entryPoints.find((entry) =>
    `/${posix.normalize(entry).replace(/\.\w+$/, '')}`.endsWith(`/${module}`),
  );
  const chosen = matching ?? (entryPoints.length === 1 ? entryPoints[0] : undefined);
  return chosen === undefined ? undefined : findEntryPoint(folder, chosen);
}

/** The file that one of SAM's `EntryPoints` names, with or without its extension. */
export function findEntryPoint(folder: string, entryPoint: string): string {
  const file = findFile(resolve(folder, entryPoint), ['', ...TYPESCRIPT, ...JAVASCRIPT]);
  if (!file) throw new InputError(`EntryPoints: there is no file ${entryPoint} in ${folder}`);
  return file;
}

/** Whether the script needs TypeScript, or anything that a zip of its folder would not hold. */
async function needsBundling(script: string, folder: string): Promise<boolean> {
  const linked = new Set<string>();
  const inputs = await traceImports(script, folder, linked);
  if (importsFromLinkTarget(script, folder, inputs)) return true;
  return Object.entries(inputs).some(([name, { imports, format }]) => {
    const file = resolve(folder, name);
    if (TYPESCRIPT.includes(extname(file))) return true;
    // The zip holds a linked package, and the dependencies that it declares.
    const home = isWithin(folder, file) ? folder : [...linked].find((root) => isWithin(root, file));
    if (!home) return true;
    if (format === 'esm' && extname(file) === '.js' && takesModuleTypeFromOutside(file, home)) return true;
    return imports.some(({ path, original = path }) => {
      const name = packageNameIn(original);
      if (!name || (home !== folder && readDependencies(home).includes(name))) return false;
      return isInstalledOutside(name, dirname(file), folder);
    });
  });
}

/** Node resolves a linked module's relative imports from the link's target, but the zip has a copy in place of the link. */
function importsFromLinkTarget(script: string, folder: string, inputs: Metafile['inputs']): boolean {
  const listRelativeImports = (name: string): string[] =>
    (inputs[name]?.imports ?? []).flatMap(({ original }) =>
      original?.startsWith('.') ? resolve(folder, dirname(name), original) : [],
    );
  return [script, ...Object.keys(inputs).flatMap(listRelativeImports)].some((base) => {
    const file = findFile(base, ['', ...JAVASCRIPT]);
    if (!file) return false;
    const target = realpathSync(file);
    if (dirname(target) === dirname(file)) return false;
    const isFileLink = realpathSync(dirname(file)) !== dirname(target);
    // A linked folder is copied whole, so only an import that leaves it can be lost.
    return listRelativeImports(relative(folder, target).replaceAll(sep, '/')).some(
      (imported) => isFileLink || !isWithin(dirname(target), imported),
    );
  });
}

/** Follows imports through the function's own files and through `file:` packages, whose folders it adds to `linked`. */
async function traceImports(script: string, folder: string, linked: Set<string>): Promise<Metafile['inputs']> {
  const stopAtInstalledPackages: Plugin = {
    name: 'stackhand-trace',
    setup(tracer) {
      tracer.onResolve({ filter: /^[^.#]/ }, ({ path, kind, resolveDir }) => {
        if (kind === 'entry-point') return undefined;
        const name = packageNameIn(path);
        const root = name && name !== 'stackhand' ? findPackage(name, resolveDir) : undefined;
        if (!root || root.split(sep).includes('node_modules')) return { path, external: true };
        linked.add(root);
        return undefined;
      });
    },
  };
  const result = await build({
    entryPoints: [script],
    absWorkingDir: folder,
    bundle: true,
    platform: 'node',
    format: 'esm',
    write: false,
    metafile: true,
    logLevel: 'silent',
    plugins: [stopAtInstalledPackages],
    // Code that does not even parse is left for the runtime to report, as Lambda would.
  }).catch(() => undefined);
  return result?.metafile.inputs ?? {};
}

/** The package that an import names, unless Lambda's runtime provides it. */
function packageNameIn(specifier: string): string | undefined {
  if (isBuiltin(specifier) || specifier.startsWith('@aws-sdk/')) return undefined;
  return specifier.match(/^(?:@[^/]+\/)?[^./#][^/]*/)?.[0];
}

function isInstalledOutside(name: string, importerFolder: string, folder: string): boolean {
  for (let inner = importerFolder; isWithin(folder, inner) && inner !== parse(inner).root; inner = dirname(inner)) {
    if (existsSync(join(inner, 'node_modules', name))) return false;
  }
  const found = findPackage(name, importerFolder);
  return found
    ? found !== findPackage(name, folder) || !existsSync(join(folder, 'node_modules', name))
    : name === 'stackhand';
}

/**
 * Lambda reads a `.js` file as CommonJS, unless a package.json in the zip says `"type": "module"`.
 * https://docs.aws.amazon.com/lambda/latest/dg/lambda-nodejs.html
 */
function takesModuleTypeFromOutside(file: string, home: string): boolean {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = readPackageJson(folder);
    if (manifest) return manifest.type === 'module' && !isWithin(home, folder);
  }
  return false;
}
