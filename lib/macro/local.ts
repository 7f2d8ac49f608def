// Plays CloudFormation's part around the macro, for `stackhand expand`.
import { isObject, type Json, type JsonObject, type Path, setOwn } from '../input/json.ts';
import { placed } from '../input/place.ts';
import { didYouMean } from '../input/suggest.ts';
import { DEFAULT_NAMESPACE } from '../platform/parts.ts';
import { inheritOrigin, placeIn } from '../template/origin.ts';
import { foldTransformParameters } from '../template/transform-parameters.ts';
import type { ExpandOptions, Template } from '../template/types.ts';
import { namespaceOf } from './names.ts';
import { readSettings } from './settings.ts';
import { transformSnippet, transformTemplate } from './transform.ts';

export type LocalOptions = Pick<
  ExpandOptions,
  'parameters' | 'region' | 'account' | 'keepParameters' | 'include' | 'onWarning'
>;

interface Job {
  template: Template;
  options: LocalOptions;
  folded: Map<string, Json>;
}

/** Runs our macro wherever the template names it, snippets first, and leaves every other transform in place. */
export async function expandLocally(template: Template, options: LocalOptions): Promise<Template> {
  const job: Job = { template, options, folded: new Map() };
  const transforms = [template.Transform ?? []].flat() as Json[];
  const ours = transforms.find(namespaceIn);
  const settings = readSettings(parametersOf(ours, ['Transform'], job), placeIn(template, ['Transform']));

  const source = { ...((await runSnippets(template as unknown as Json, [], job)) as unknown as Template) };
  if (isObject(source.Resources)) inheritOrigin(source, template);
  const others = transforms.filter((transform) => !namespaceIn(transform));
  for (const name of others.map(nameOf)) {
    const hint = didYouMean(String(name), ['Stackhand']);
    if (hint) options.onWarning?.(placed(placeIn(template, ['Transform']), `${name} is kept as another macro${hint}`));
  }
  if (others.length === 0) delete source.Transform;
  else if (ours) source.Transform = others as Template['Transform'];

  const namespace = namespaceIn(ours) ?? DEFAULT_NAMESPACE;
  return transformTemplate(source, { ...options, ...settings, namespace, folded: job.folded });
}

function nameOf(transform: Json | undefined): Json | undefined {
  return isObject(transform) ? transform.Name : transform;
}

function namespaceIn(transform: Json | undefined): string | undefined {
  return namespaceOf(nameOf(transform));
}

function parametersOf(transform: Json | undefined, path: Path, { template, options, folded }: Job): JsonObject {
  if (!isObject(transform) || transform.Parameters === undefined) return {};
  const result = foldTransformParameters(transform.Parameters, template, path, options);
  for (const [name, value] of result.folded) folded.set(name, value);
  return result.values;
}

/** Deepest first, as CloudFormation does. What holds no snippet of ours is returned as it is. */
async function runSnippets(node: Json, path: Path, job: Job): Promise<Json> {
  if (typeof node !== 'object' || node === null) return node;
  let result: Json = node;
  for (const [key, member] of Array.isArray(node) ? node.entries() : Object.entries(node)) {
    const expanded = typeof member === 'object' ? await runSnippets(member, [...path, key], job) : member;
    if (expanded === member) continue;
    if (result === node) result = Array.isArray(node) ? [...node] : { ...node };
    setOwn(result as JsonObject, String(key), expanded);
  }
  if (!isObject(result) || result['Fn::Transform'] === undefined) return result;

  const { 'Fn::Transform': named, ...fragment } = result;
  const [first, ...later] = [named].flat();
  const namespace = namespaceIn(first);
  if (namespace === undefined) return result;
  const { region, account, include, onWarning } = job.options;
  const values = parametersOf(first, [...path, 'Fn::Transform'], job);
  const origin = { template: job.template, path };
  const expanded = await transformSnippet(fragment, namespace, { region, account, include, onWarning, values, origin });
  return later.length > 0 && isObject(expanded)
    ? runSnippets({ ...expanded, 'Fn::Transform': later }, path, job)
    : expanded;
}
