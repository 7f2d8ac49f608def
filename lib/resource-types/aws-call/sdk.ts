// Finds an action in the AWS SDK of Lambda's runtime, which has a package for every service, and sends it.
// https://docs.aws.amazon.com/lambda/latest/dg/lambda-nodejs.html#nodejs-sdk-included

import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { NormalizedSchema } from '@smithy/core/schema';
import { clientSettings, requestTimeouts } from '../../aws/index.ts';
import { didYouMean, isObject, own } from '../../input/index.ts';
import { type ApiCall, isReadOnly, type LocatedCall, normalizeName } from './schema.ts';

/** Long enough for a synchronous call such as Lambda's Invoke, within the function's 300 seconds. */
const REQUEST_TIMEOUT_MS = 280_000;
const MAX_PAGES = 100;
/** The fields in which DynamoDB, S3 and CloudFront count the items of one page. */
const PAGE_COUNTS = ['Count', 'ScannedCount', 'KeyCount', 'Quantity'];

/** The names of IAM, the AWS CLI and version 2 of the SDK, where the package has another. */
const PACKAGE_NAMES: Record<string, string> = {
  aoss: 'opensearchserverless',
  ce: 'costexplorer',
  cognitoidentityserviceprovider: 'cognitoidentityprovider',
  cognitoidp: 'cognitoidentityprovider',
  config: 'configservice',
  cur: 'costandusagereportservice',
  deploy: 'codedeploy',
  dms: 'databasemigrationservice',
  ds: 'directoryservice',
  elasticfilesystem: 'efs',
  elasticmapreduce: 'emr',
  elb: 'elasticloadbalancing',
  elbv2: 'elasticloadbalancingv2',
  es: 'elasticsearchservice',
  events: 'eventbridge',
  iotdata: 'iotdataplane',
  logs: 'cloudwatchlogs',
  rdsdataservice: 'rdsdata',
  s3api: 's3',
  states: 'sfn',
  stepfunctions: 'sfn',
};

export type SdkReply = Record<string, unknown>;

type SchemaRef = Parameters<typeof NormalizedSchema.of>[0];
type SendOptions = { abortSignal: AbortSignal };
/** An operation's schema is a tuple, whose fifth element is the schema of its input. */
type CommandClass = new (input: object) => { schema?: readonly SchemaRef[] };
type Paginator = (
  config: { client: SdkClient; stopOnSameToken: boolean },
  input: object,
  options: SendOptions,
) => AsyncIterable<SdkReply>;

interface SdkClient {
  send(command: object, options: SendOptions): Promise<SdkReply>;
}

export interface SdkAction {
  /** The shape of the request. */
  input: NormalizedSchema;
  send(input: object, abortSignal: AbortSignal): Promise<SdkReply>;
}

const requireSdk = createRequire(import.meta.url);
const clients = new Map<string, SdkClient>();

function findPackage({ Service, location }: LocatedCall): string {
  const installed = (requireSdk.resolve.paths('@aws-sdk/client-s3') ?? [])
    .map((folder) => join(folder, '@aws-sdk'))
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).flatMap((name) => /^client-(.+)/.exec(name)?.[1] ?? []));
  const wanted = own(PACKAGE_NAMES, normalizeName(Service)) ?? normalizeName(Service);
  const found = installed.find((name) => normalizeName(name) === wanted);
  if (found) return `@aws-sdk/client-${found}`;
  throw new Error(
    `${location}.Service: the function's SDK has no client for ${Service}${didYouMean(Service, installed)}. ` +
      'Give the name that follows @aws-sdk/client- in its package. A rehearsal has only the clients that are installed',
  );
}

export function findAction(call: LocatedCall): SdkAction {
  const { Service, Action, Region, location } = call;
  const name = findPackage(call);
  const sdk: Record<string, unknown> = requireSdk(name);
  const actions = Object.keys(sdk).flatMap((key) => /^([A-Z]\w*)Command$/.exec(key)?.[1] ?? []);
  const action = actions.find((each) => [each, `${each}Command`].map(normalizeName).includes(normalizeName(Action)));
  if (!action) throw new Error(`${location}.Action: ${Service} has no action ${Action}${didYouMean(Action, actions)}`);
  const Command = sdk[`${action}Command`] as CommandClass;
  const input = new Command({}).schema?.[4];
  if (input === undefined) throw new Error(`${location}: this version of ${name} does not describe its requests`);

  async function send(request: object, abortSignal: AbortSignal): Promise<SdkReply> {
    const key = `${name} ${Region}`;
    const client = clients.get(key) ?? createClient(sdk, Region);
    clients.set(key, client);
    const paginate = sdk[`paginate${action}`] as Paginator | undefined;
    if (!paginate || !readsAllPages(call)) return client.send(new Command(request), { abortSignal });
    // At the end of a log stream, GetLogEvents gives back the token that it was sent.
    // https://docs.aws.amazon.com/AmazonCloudWatchLogs/latest/APIReference/API_GetLogEvents.html
    return joinPages(paginate({ client, stopOnSameToken: true }, { ...request }, { abortSignal }));
  }
  return { input: NormalizedSchema.of(input), send };
}

function createClient(sdk: Record<string, unknown>, region: string | undefined): SdkClient {
  // Every package exports the base class of its client as `__Client`, and the client as its direct subclass.
  const Client = Object.values(sdk).find((value) => value && Object.getPrototypeOf(value) === sdk.__Client);
  const settings = { region, followRegionRedirects: true, requestHandler: requestTimeouts(REQUEST_TIMEOUT_MS) };
  return new (Client as new (config: object) => SdkClient)(clientSettings(settings));
}

/** A filtered listing may have empty pages, so a look-up reads them all unless it sets a page size or a token. */
function readsAllPages(call: ApiCall): boolean {
  return (
    isReadOnly(call) &&
    !Object.keys(call.Parameters ?? {}).some((key) => /^(?:max|limit|pagesize|nexttoken)/i.test(key))
  );
}

async function joinPages(pages: AsyncIterable<SdkReply>): Promise<SdkReply> {
  let joined: SdkReply = {};
  let count = 0;
  for await (const page of pages) {
    if (++count > MAX_PAGES) throw new Error(`the reply has more than ${MAX_PAGES} pages: narrow the request`);
    joined = appendPage(joined, page);
  }
  return joined;
}

/**
 * Joins the lists and adds up their counts, also below the top, where CloudFront and Athena have theirs, and merges maps
 * of texts, such as tags. Any other field is the later page's, so that no token of an earlier page stays.
 */
function appendPage(earlier: SdkReply, page: SdkReply): SdkReply {
  const joined = { ...page };
  for (const [key, before] of Object.entries(earlier)) {
    const value = page[key];
    if (Array.isArray(before)) joined[key] = before.concat(value ?? []);
    else if (PAGE_COUNTS.includes(key) && typeof before === 'number') joined[key] = before + Number(value ?? 0);
    // DynamoDB's token is a map, and must go like any other token.
    else if (isMap(before) && value === undefined && key !== 'LastEvaluatedKey') joined[key] = before;
    // A map that every page repeats, such as a description of the columns, is kept once.
    else if (isMap(before) && isMap(value) && !isDeepStrictEqual(before, value)) {
      const isOfTexts = Object.values(before).every((each) => typeof each === 'string');
      joined[key] = isOfTexts ? { ...before, ...value } : appendPage(before, value);
    }
  }
  return joined;
}

function isMap(value: unknown): value is SdkReply {
  return isObject(value) && !(value instanceof Date || value instanceof Uint8Array);
}
