// Finds the routes by which requests reach a function, and makes the resources that use it wait for its wiring.
import { isCustomResource, isIntrinsic, STACK_SET_TYPE, STACK_TYPE, sortByDependencies } from '../../cfn/index.ts';
import { isCollection, isObject, type Json, type JsonObject, own } from '../../input/index.ts';
import { type Resource, subPieces } from '../../template/index.ts';
import type { MarkedFunction } from './marked-functions.ts';
import { SAM_FUNCTION, type TemplateEditor } from './template-editor.ts';

/** An alias or a version of the function. `Ref` of its name gives its ARN. */
export interface QualifiedFunction {
  name: string;
  condition?: string;
}

export interface FunctionRoutes {
  /** Every alias, and the versions that serve as a ServiceToken. */
  qualified: QualifiedFunction[];
  /** The alias or version to which all the requests go, if there is one. */
  soleTarget?: QualifiedFunction;
  /** The custom resources, nested stacks and StackSets that are given the function, or something that leads to it. */
  callers: string[];
  /** The subscriptions, permissions and event sources that carry their requests. */
  carriers: string[];
  /** The queues that carry their requests. */
  queues: string[];
  /** Whether SAM generates another such queue, for an SNS event with `SqsSubscription: true`. */
  hasGeneratedQueue: boolean;
}

/** Requests sent to `from` go on to `to`. */
interface Hop {
  from: string;
  to: string;
  /** The resource that makes the connection, unless one of its two ends does. */
  by?: string;
}

const STACK_TYPES = [STACK_TYPE, STACK_SET_TYPE, 'AWS::Serverless::Application'];

/** For each type that passes requests on: the property that names where they come from, and where they go. */
const CONNECTIONS = new Map<string, { from?: string; to: string }>([
  ['AWS::Lambda::Alias', { to: 'FunctionName' }],
  ['AWS::Lambda::Version', { to: 'FunctionName' }],
  ['AWS::SSM::Parameter', { to: 'Value' }],
  ['AWS::SNS::Topic', { to: 'Subscription' }],
  ['AWS::SNS::Subscription', { from: 'TopicArn', to: 'Endpoint' }],
  ['AWS::Lambda::EventSourceMapping', { from: 'EventSourceArn', to: 'FunctionName' }],
]);

/** The names that `value` refers to, with that of the function if it spells out the function's name or ARN. */
export function namesIn(editor: TemplateEditor, functionId: string, value: Json | undefined): string[] {
  const choices = listSpellings(editor.readProperty(functionId, 'FunctionName'));
  // Inside a longer text, the choices are spelt as one.
  const functionNames = choices.length > 1 ? [...choices, choices.join('|')] : choices;
  // Among a nested stack's parameters, the bare name may well be that of something else.
  const isOneText = !isCollection(value) || isIntrinsic(value);
  const spellsOut = (name: string): boolean =>
    listSpellings(value).some((text) => `${text}:`.includes(`:function:${name}:`) || (text === name && isOneText));
  return [...editor.referencedNames(value), ...(functionNames.some(spellsOut) ? [functionId] : [])];
}

/**
 * The texts in a value, and in each choice of a `Fn::If` or `Fn::Select`. A part that is not known yet is written as in
 * `Fn::Sub`, so that one text is the same whether `Ref`, `Fn::Sub` or `Fn::Join` builds it.
 */
function listSpellings(value: Json | undefined): string[] {
  if (value === undefined || value === null) return [];
  if (typeof value !== 'object') return [String(value)];
  if (!isObject(value) || !isIntrinsic(value)) return Object.values(value).flatMap(listSpellings);
  const { Ref, 'Fn::Sub': sub, 'Fn::Join': join, 'Fn::If': choice, 'Fn::Select': select } = value;
  const spell = (part: Json | undefined): string => listSpellings(part).join('|');
  if (Array.isArray(choice)) return listSpellings(choice.slice(1));
  if (Array.isArray(select) && Array.isArray(select[1])) return listSpellings(select[1]);
  if (Array.isArray(join) && Array.isArray(join[1])) return [join[1].map(spell).join(String(join[0]))];
  if (sub === undefined)
    return Ref === 'AWS::NoValue' ? [] : [`\${${typeof Ref === 'string' ? Ref : JSON.stringify(value)}}`];
  const [text, variables] = [sub].flat();
  const spellVariable = (name: string): string =>
    spell(own(isObject(variables) ? variables : {}, name) ?? { Ref: name });
  return [
    subPieces(String(text))
      .map((piece, index) => (index % 2 === 0 ? piece : spellVariable(piece)))
      .join(''),
  ];
}

export function findRoutes(editor: TemplateEditor, marked: MarkedFunction): FunctionRoutes {
  const { id } = marked;
  const hops = listHops(editor, marked);
  const leadingHere = follow([id], hops, 'to', 'from');
  const tokensIn = (value: Json | undefined): string[] =>
    namesIn(editor, id, value).filter((name) => leadingHere.has(name));
  const tokensByCaller = Object.entries(editor.resources)
    .map(([callerId, resource]): [string, string[]] => [callerId, tokensIn(readTokenProperty(resource))])
    .filter(([, tokens]) => tokens.length > 0);
  const callerTokens = tokensByCaller.flatMap(([, each]) => each);
  const outputTokens = tokensIn(editor.template.Outputs as Json | undefined);
  const used = follow([...callerTokens, ...outputTokens], hops, 'from', 'to');
  const usedHops = hops.filter(({ from, to }) => used.has(from) && leadingHere.has(to));

  const typeOf = (name: string): string | undefined => editor.resources[name]?.Type;
  const isAlias = (name: string): boolean => name === `${id}.Alias` || typeOf(name) === 'AWS::Lambda::Alias';
  const isVersion = (name: string): boolean => name === `${id}.Version` || typeOf(name) === 'AWS::Lambda::Version';
  const qualified = [...leadingHere]
    .filter((name) => isAlias(name) || (isVersion(name) && used.has(name)))
    .map((name) => ({ name, condition: editor.resources[name]?.Condition ?? marked.resource.Condition }));

  // An output may name the function for any purpose, so outputs count only when no resource here uses it.
  const isInvoked = (name: string): boolean => name === id || isAlias(name) || isVersion(name);
  const hopsUntilInvoked = usedHops.filter(({ from }) => !isInvoked(from));
  const invoked = [
    ...follow(callerTokens.length > 0 ? callerTokens : outputTokens, hopsUntilInvoked, 'from', 'to'),
  ].filter(isInvoked);

  const subscribers = usedHops.filter(({ from }) => typeOf(from) === 'AWS::SNS::Topic').map(({ to }) => to);
  const admitsTopic = ({ Properties = {} }: Resource): boolean =>
    (Properties.Queues !== undefined || Properties.Principal === 'sns.amazonaws.com') &&
    namesIn(editor, id, Properties.Queues ?? Properties.FunctionName).some((name) => subscribers.includes(name));
  const permissions = editor
    .listByType('AWS::Lambda::Permission', 'AWS::SQS::QueuePolicy')
    .filter(([, each]) => admitsTopic(each));
  return {
    qualified,
    soleTarget: invoked.length === 1 ? qualified.find(({ name }) => name === invoked[0]) : undefined,
    callers: tokensByCaller.map(([callerId]) => callerId),
    carriers: [...usedHops.flatMap(({ by }) => by ?? []), ...permissions.map(([permissionId]) => permissionId)],
    queues: [...new Set(subscribers)].filter((name) => typeOf(name) === 'AWS::SQS::Queue'),
    hasGeneratedQueue: JSON.stringify(marked.resource.Properties?.Events ?? {}).includes('"SqsSubscription":true'),
  };
}

function readTokenProperty(resource: Resource): Json | undefined {
  if (STACK_TYPES.includes(resource?.Type)) return resource.Properties?.Parameters;
  if (!isCustomResource(String(resource?.Type))) return undefined;
  const readToken = (properties: Json | undefined): Json => {
    const choice = isObject(properties) ? properties['Fn::If'] : undefined;
    return Array.isArray(choice) ? choice.map(readToken) : (isObject(properties) && properties.ServiceToken) || null;
  };
  return readToken(resource.Properties);
}

function listHops(editor: TemplateEditor, { id, resource }: MarkedFunction): Hop[] {
  const hops = Object.entries(editor.resources).flatMap(([by, each]): Hop[] => {
    const connection = CONNECTIONS.get(each?.Type);
    if (!connection) return [];
    const targets = namesIn(editor, id, each.Properties?.[connection.to]);
    if (!connection.from) return targets.map((to) => ({ from: by, to }));
    return editor
      .referencedNames(each.Properties?.[connection.from])
      .flatMap((from) => targets.map((to) => ({ from, to, by })));
  });
  if (resource.Type !== SAM_FUNCTION) return hops;

  // SAM has yet to run. The ids are those that it documents:
  // https://docs.aws.amazon.com/serverless-application-model/latest/developerguide/sam-specification-generated-resources-function.html
  const hasAlias = editor.readProperty(id, 'AutoPublishAlias') !== undefined;
  if (hasAlias) hops.push({ from: `${id}.Alias`, to: id }, { from: `${id}.Version`, to: id });
  const events = resource.Properties?.Events;
  for (const [name, event] of Object.entries(isObject(events) ? events : {})) {
    if (!isObject(event) || !isObject(event.Properties)) continue;
    const { Topic, Queue, SqsSubscription } = event.Properties;
    const to = hasAlias ? `${id}.Alias` : id;
    const generated = [`${id}${name}`];
    if (event.Type === 'SNS') generated.push(`${id}${name}${SqsSubscription ? 'EventSourceMapping' : 'Permission'}`);
    for (const from of editor.referencedNames(Topic ?? Queue)) hops.push(...generated.map((by) => ({ from, to, by })));
  }
  return hops;
}

/** `start`, and all that can be reached from it by hops in one direction. */
function follow(start: string[], hops: Hop[], near: 'from' | 'to', far: 'from' | 'to'): Set<string> {
  const reached = new Set(start);
  for (const name of reached) for (const hop of hops) if (hop[near] === name) reached.add(hop[far]);
  return reached;
}

/** Makes each caller depend on `needed`, so that it is created after those resources and deleted before them. */
export function makeCallersWait(
  editor: TemplateEditor,
  marked: MarkedFunction,
  callers: string[],
  needed: string[],
): void {
  const graph = buildDependencyGraph(editor, marked, needed);
  for (const id of new Set(needed)) {
    const earlier = sortByDependencies(graph, [id]);
    const condition = (editor.resources[id] ?? marked.resource).Condition;
    for (const callerId of callers) {
      // Skip a caller that the resource already depends on, such as a nested stack that gives it a value: that would be
      // a cycle.
      if (earlier.kind === 'ordered' && earlier.order.includes(callerId)) continue;
      graph.get(callerId)?.push(id);
      const caller = editor.resources[callerId] as Resource;
      if (condition === undefined || condition === caller.Condition) editor.addDependsOn(callerId, id);
      else addConditionalDependency(caller, id, condition);
    }
  }
}

/** What each resource depends on, including those of `needed` that SAM has yet to generate. */
function buildDependencyGraph(
  editor: TemplateEditor,
  { id, resource }: MarkedFunction,
  needed: string[],
): Map<string, string[]> {
  const listDependencies = (each: Resource): string[] => [each?.DependsOn ?? [], editor.referencedNames(each)].flat();
  const graph = new Map(Object.entries(editor.resources).map(([name, each]) => [name, listDependencies(each)]));
  if (resource.Type !== SAM_FUNCTION) return graph;

  // These three properties become resources of their own, which depend on the function.
  const { Events, EventInvokeConfig, DeploymentPreference: _, ...Properties } = resource.Properties ?? {};
  const alias = `${id}.Alias`;
  graph.set(id, listDependencies({ ...resource, Properties }));
  graph.set(alias, [id, ...editor.referencedNames(editor.readProperty(id, 'DeploymentPreference'))]);
  for (const name of needed.filter((each) => !graph.has(each)))
    graph.set(name, [alias, ...editor.referencedNames([Events, EventInvokeConfig])]);
  return graph;
}

/** `DependsOn` must not name a resource whose condition is false. A `Ref` inside `Fn::If` counts only when it is true. */
function addConditionalDependency(caller: Resource, id: string, condition: string): void {
  const StackhandDependsOn = {
    ...(caller.Metadata?.StackhandDependsOn as JsonObject | undefined),
    [id]: { 'Fn::If': [condition, { Ref: id }, ''] },
  };
  caller.Metadata = { ...caller.Metadata, StackhandDependsOn };
}
