// Builds the zip of a Node function that has to be bundled: the bundle, and the files that it reads.
import { realpathSync, statSync } from 'node:fs';
import { dirname, extname, posix, relative, sep } from 'node:path';
import type { Loader } from 'esbuild';
import { InputError, isObject } from '../input/index.ts';
import { type DataFiles, findDataFiles, relocateModules } from './data-files.ts';
import { findEntry, findEntryPoint, findScript, JAVASCRIPT, parseHandler, TYPESCRIPT } from './entry.ts';
import { isWithin, listFiles, readPackageJson } from './files.ts';
import { type Bundle, type BundleOptions, bundleInMemory, bundleScript } from './function.ts';
import type { BundleFile } from './output.ts';
import { warnOfBrokenSamModule } from './sam-module.ts';
import { zipFiles } from './zip.ts';

export interface FunctionCode {
  /** The file or folder that the template names. */
  path: string;
  /** Undefined when only CloudFormation can work it out, as is `runtime`. */
  handler?: string;
  runtime?: string;
  /** SAM's `Metadata.BuildProperties`. */
  buildProperties?: Record<string, unknown>;
  /** Whether `path` is where `sam build` would have put the built code. */
  isSamOutput?: boolean;
  /** The folder of the template. */
  projectFolder: string;
  compress: boolean;
  onWarning?(message: string): void;
}

/** The zip of the bundled function, or undefined when the code is not Node's or runs as it is. */
export async function bundleFunctionCode(code: FunctionCode): Promise<Uint8Array | undefined> {
  const { handler, runtime, buildProperties, onWarning } = code;
  if (runtime !== undefined && !runtime.startsWith('nodejs')) return undefined;
  const path = realpathSync(code.path);
  if (code.isSamOutput && handler && findScript(path, handler)) return undefined;
  const entry = handler && (await findEntry(path, handler, toStrings(buildProperties?.EntryPoints)));
  if (!entry) {
    if (runtime !== undefined) refuseUnbuiltTypeScript(code);
    return undefined;
  }

  const { module, exported } = parseHandler(handler);
  const folder = entry === path ? dirname(path) : path;
  const options = { entry, outDir: folder, name: module, handler: exported, ...toBundleOptions(buildProperties) };
  const plain = await bundleCached(options, new Map());
  if (buildProperties?.Format === 'esm' && onWarning) {
    const { OutExtension, Banner, Inject, MainFields } = buildProperties;
    const settings = {
      extension: readOutExtension(OutExtension),
      mayDefineRequire: Inject !== undefined || /\brequire\b/.test(JSON.stringify(Banner ?? '')),
      mainFields: toStrings(MainFields)[0]?.split(','),
    };
    await warnOfBrokenSamModule(options, settings, onWarning);
  }
  // A folder that holds the template is the whole project, with files that must not be uploaded unasked.
  const isOwnFolder = entry !== path && !isWithin(folder, realpathSync(code.projectFolder));
  const whole = JAVASCRIPT.includes(extname(entry)) ? 'all' : 'visible';
  const data = findDataFiles({ folder, inputs: plain.inputs, include: isOwnFolder ? whole : 'none', onWarning });
  // Lambda would load a stale app.js in preference to the bundle's app.mjs.
  // See docs/assumptions.md#install-plan-and-apply.
  for (const extension of ['', ...JAVASCRIPT]) data.files.delete(module + extension);
  const moved = new Map(
    [...data.locations].filter(([, pathInZip]) => posix.dirname(pathInZip) !== posix.dirname(module)),
  );
  const bundle = moved.size > 0 ? await bundleCached(options, moved) : plain;
  const scripts = await bundleOtherEntryPoints(options, buildProperties, data);
  return zipFiles(code.path, data.files, { compress: code.compress, generated: [...scripts, ...bundle.files] });
}

/**
 * SAM builds every entry point, and the handler may load another one by its path. So each is bundled under the name
 * that SAM would give it, and copied to where the handler's `__dirname` points.
 */
async function bundleOtherEntryPoints(
  options: BundleOptions,
  { EntryPoints, Format, OutExtension }: FunctionCode['buildProperties'] = {},
  data: DataFiles,
): Promise<BundleFile[]> {
  const { entry, outDir: folder } = options;
  const declared = toStrings(EntryPoints);
  if (declared.length < 2) return [];
  const others = declared.map((name) => findEntryPoint(folder, name)).filter((file) => file !== entry);
  let shared = dirname(entry);
  while (!others.every((file) => isWithin(shared, file))) shared = dirname(shared);

  const extension = readOutExtension(OutExtension);
  const isModulePackage = data.files.has('package.json') && readPackageJson(folder)?.type === 'module';
  const isEsm = Format === 'esm' || extension === '.mjs' || (extension === '.js' && isModulePackage);
  const handlerFolder = posix.dirname(data.locations.get(entry) ?? options.name ?? '.');
  const scripts: BundleFile[] = [];
  for (const file of others) {
    const contents = await bundleScript({ ...options, entry: file }, isEsm ? 'esm' : 'cjs');
    const nameFrom = (base: string): string =>
      relative(base, file)
        .replaceAll(sep, '/')
        .replace(/\.\w+$/, extension);
    const names = new Set([nameFrom(shared), posix.join(handlerFolder, nameFrom(dirname(entry)))]);
    // Lambda would load app.js in preference to the handler's app.mjs. See docs/assumptions.md#install-plan-and-apply.
    const isUsable = (name: string): boolean => !name.startsWith('../') && name !== options.name + extension;
    scripts.push(...[...names].filter(isUsable).map((name) => ({ name, contents })));
  }
  return scripts;
}

const toStrings = (value: unknown): string[] => [value].flat().filter((item) => typeof item === 'string');

const readOutExtension = (value: unknown): string => Object.fromEntries(toPairs(value))['.js'] ?? '.js';

/** SAM takes a map, or a list of `key=value`. */
function toPairs(value: unknown): [string, string][] {
  return isObject(value)
    ? Object.entries(value).map(([key, text]) => [key, String(text)])
    : toStrings(value).map((pair) => pair.split(/=(.*)/s, 2) as [string, string]);
}

/** https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/serverless-sam-cli-using-build-typescript.html */
function toBundleOptions(properties: FunctionCode['buildProperties']): Partial<BundleOptions> {
  if (!properties) return {};
  const { External, Packages, Format, Loader, Define } = properties;
  return {
    external: toStrings(External),
    requireExternals: Format !== 'esm',
    esbuild: {
      loader: Object.fromEntries(toPairs(Loader)) as Record<string, Loader>,
      define: Object.fromEntries(toPairs(Define)),
      ...(Packages === 'external' && { packages: 'external' }),
    },
  };
}

function refuseUnbuiltTypeScript({ path, handler }: FunctionCode): void {
  const names = [...listFiles(path, { skip: (name) => name === 'node_modules' }).files.keys()];
  const has = (extensions: string[]): boolean => names.some((name) => extensions.includes(extname(name)));
  if (!has(TYPESCRIPT) || has(JAVASCRIPT)) return;
  const cause = handler
    ? `it has no module ${parseHandler(handler).module}, which the Handler names`
    : 'its Handler is not known before deployment';
  throw new InputError(`${path} holds TypeScript, which Lambda cannot run, and cannot be built: ${cause}`);
}

// A test file or a run of `rehearse --faults` deploys the same code many times.
const cache = new Map<string, { bundle: Bundle; changeTimes: string }>();

/** Bundles again only when one of the sources has changed. */
async function bundleCached(options: BundleOptions, locations: DataFiles['locations']): Promise<Bundle> {
  const key = JSON.stringify([options, [...locations]]);
  const earlier = cache.get(key);
  if (earlier && earlier.changeTimes === readChangeTimes(earlier.bundle)) return earlier.bundle;
  const plugins = locations.size > 0 ? [relocateModules(locations, posix.dirname(options.name ?? '.'))] : [];
  const bundle = await bundleInMemory({ ...options, plugins });
  cache.set(key, { bundle, changeTimes: readChangeTimes(bundle) });
  return bundle;
}

function readChangeTimes({ inputs }: Bundle): string {
  return inputs.map((file) => statSync(file, { throwIfNoEntry: false, bigint: true })?.ctimeNs).join();
}
