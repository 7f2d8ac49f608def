// Reads and changes an expanded template. A value in it may still be a `Fn::If`, or come from SAM's `Globals`.

import { isIntrinsic } from '../../cfn/index.ts';
import {
  copySpellings,
  isObject,
  type Json,
  type JsonObject,
  own,
  type Path,
  type SourceLocation,
  withLocation,
} from '../../input/index.ts';
import { locateInTemplate, type Resource, referencesOf, type Template, TemplateError } from '../../template/index.ts';

export const SAM_FUNCTION = 'AWS::Serverless::Function';

export function isFunctionType(type: unknown): boolean {
  return type === 'AWS::Lambda::Function' || type === SAM_FUNCTION;
}

export function samInvokeConfigIdOf(functionId: string): string {
  return `${functionId}EventInvokeConfig`;
}

/** Applies `change` to a value, or to each branch of a `Fn::If`. `AWS::NoValue` is given as undefined. */
export function mapBranches(value: Json | undefined, change: (branch: Json | undefined) => Json): Json {
  const choice = isObject(value) ? value['Fn::If'] : undefined;
  if (Array.isArray(choice))
    return { 'Fn::If': choice.map((child, index) => (index === 0 ? child : mapBranches(child, change))) };
  const isAbsent = value === null || (isObject(value) && value.Ref === 'AWS::NoValue');
  return copySpellings(change(isAbsent ? undefined : value), value);
}

export interface EditorOptions {
  /** The template as it was written, in which errors are located. */
  source?: Template;
  onWarning?: (message: string) => void;
}

export class TemplateEditor {
  readonly resources: Record<string, Resource>;
  readonly template: Template;
  readonly #options: EditorOptions;

  constructor(template: Template, options: EditorOptions) {
    this.template = template;
    this.resources = template.Resources;
    this.#options = options;
  }

  #locate(path: Path): SourceLocation {
    return locateInTemplate(this.#options.source ?? this.template, path);
  }

  refuse(path: Path, reason: string): never {
    throw new TemplateError(this.#locate(path), reason);
  }

  warn(path: Path, message: string): void {
    this.#options.onWarning?.(withLocation(this.#locate(path), message));
  }

  listByType(...types: string[]): [string, Resource][] {
    return Object.entries(this.resources).filter(([, resource]) => types.includes(resource?.Type));
  }

  /** The logical ids that `value` refers to. SAM's `Ref: Function.Alias` keeps its dot, unlike an attribute of that name. */
  referencedNames(value: unknown): string[] {
    return referencesOf(value).map(({ name, attribute = '' }) =>
      this.resources[name]?.Type === SAM_FUNCTION && /^(Alias|Version)\b/.test(attribute)
        ? `${name}.${attribute.split('.')[0]}`
        : name,
    );
  }

  isDeclared(id: string): boolean {
    return Object.hasOwn(this.resources, id) || Object.hasOwn(this.template.Parameters ?? {}, id);
  }

  /** Adds a resource to the wiring of `functionId`, and returns its logical id. */
  addResource(functionId: string, id: string, { Type, Condition, DependsOn = [], Properties }: Resource): string {
    if (this.isDeclared(id)) {
      const section = Object.hasOwn(this.resources, id) ? 'Resources' : 'Parameters';
      this.refuse([section, id], `the wiring of ${functionId} needs the logical id ${id}: rename this one`);
    }
    this.resources[id] = {
      Type,
      ...(Condition && { Condition }),
      ...(DependsOn.length > 0 && { DependsOn }),
      Properties,
    };
    return id;
  }

  addDependsOn(id: string, ...needed: string[]): void {
    const resource = this.resources[id] as Resource;
    if (needed.length > 0) resource.DependsOn = [...new Set([resource.DependsOn ?? [], needed].flat())];
  }

  /** What `Globals` gives a serverless function for a property. */
  readGlobal(id: string, name: string): Json | undefined {
    const { Type, IgnoreGlobals = [] } = (this.resources[id] ?? {}) as Partial<Resource> & {
      IgnoreGlobals?: string | string[];
    };
    const globals = this.template.Globals?.Function;
    const isIgnored = IgnoreGlobals === '*' || [IgnoreGlobals].flat().includes(name);
    return Type === SAM_FUNCTION && !isIgnored && isObject(globals) ? own(globals, name) : undefined;
  }

  /**
   * A property as SAM will see it: maps merge with those of `Globals`, and any other value replaces the global one.
   * https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-specification-template-anatomy-globals.html
   */
  readProperty(id: string, name: string): Json | undefined {
    return mergeMaps(this.readGlobal(id, name), this.resources[id]?.Properties?.[name]);
  }

  /** Resources of a loop may share their `Properties`, so those are copied and never changed in place. */
  setProperties(id: string, changes: JsonObject): void {
    const resource = this.resources[id] as Resource;
    resource.Properties = copySpellings({ ...resource.Properties, ...changes }, resource.Properties);
  }

  /** Changes a map, in each branch of a `Fn::If`. An absent map is given as empty. */
  editMap(value: Json | undefined, path: Path, change: (map: JsonObject) => JsonObject): Json {
    return mapBranches(value, (branch = {}) => {
      if (isObject(branch) && !isIntrinsic(branch)) return change(branch);
      return this.refuse(path, 'the wiring adds to this value, so it must be a map, or a Fn::If between maps');
    });
  }
}

function mergeMaps(global: Json | undefined, local: Json | undefined): Json | undefined {
  if (!isObject(global) || !isObject(local) || isIntrinsic(global) || isIntrinsic(local)) return local ?? global;
  const keys = Object.keys({ ...global, ...local });
  const merged = Object.fromEntries(keys.map((key) => [key, mergeMaps(own(global, key), own(local, key)) ?? null]));
  return copySpellings(copySpellings(merged, global), local);
}
