import { displayName, parseDocuments, readTextFile } from '../input/files/index.ts';
import {
  checkAgainstSchema,
  DocumentError,
  InputError,
  isObject,
  type LocatedValue,
  refuseIssues,
  type Scalar,
} from '../input/index.ts';
import { environmentBytes, PARTS, type Part } from '../platform/index.ts';
import { alarmsParameters, alarmsSchema } from './alarms.ts';
import { type DriftConfig, driftParameters, driftSchema } from './drift.ts';
import { type EventsConfig, eventsParameters, eventsSchema, kmsKeySchema } from './events.ts';
import { type GrantsConfig, grantsParameters, grantsSchema } from './grants.ts';
import { type MacroConfig, macroParameters, macroSchema } from './macro.ts';
import { type OrganizationConfig, organizationParameters, organizationSchema } from './organization.ts';
import { type RolloutConfig, rolloutSchema } from './rollout.ts';
import { type RoutesConfig, routesParameters, routesSchema } from './routes.ts';

/** The content of `stackhand.yaml`. */
export interface Config {
  permissionsBoundary?: string;
  logRetentionDays?: number;
  topicKey?: string;
  alarms?: string;
  grants?: GrantsConfig;
  macro?: MacroConfig;
  events?: EventsConfig;
  routes?: RoutesConfig;
  drift?: DriftConfig;
  organization?: OrganizationConfig;
  rollout?: RolloutConfig;
  parameters?: Partial<Record<Part, Record<string, Scalar>>>;
}

const templateParameters = { type: 'object', additionalProperties: { type: ['string', 'number', 'boolean'] } };

export const configSchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'stackhand.yaml',
  type: 'object',
  properties: {
    $schema: { description: 'For editors.', type: 'string' },
    permissionsBoundary: {
      description: 'The ARN of a managed policy that bounds every role of the platform.',
      type: 'string',
      pattern: '^arn:[a-z-]+:iam::([0-9]{12}|aws):policy/.+$',
    },
    logRetentionDays: {
      description: "How long the functions' logs are kept. Default: 30.",
      enum: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653],
    },
    topicKey: kmsKeySchema('A customer-managed KMS key that encrypts the topics.'),
    alarms: alarmsSchema,
    grants: grantsSchema,
    macro: macroSchema,
    events: eventsSchema,
    routes: routesSchema,
    drift: driftSchema,
    organization: organizationSchema,
    organisation: { ...organizationSchema, description: 'Another spelling of organization.' },
    rollout: rolloutSchema,
    parameters: {
      description: "Any other parameter of a part's template.",
      type: 'object',
      properties: Object.fromEntries(PARTS.map((part) => [part, templateParameters])),
      additionalProperties: false,
    },
  },
  additionalProperties: false,
} as const;

type Parameters = Record<string, Scalar | undefined>;

const SECTIONS: Partial<Record<Part, (config: Config) => Parameters>> = {
  core: ({ topicKey, alarms }) => ({ TopicKeyArn: topicKey, ...alarmsParameters(alarms) }),
  resources: ({ grants }) => grantsParameters(grants),
  macro: ({ macro }) => macroParameters(macro),
  events: ({ topicKey, events, routes, organization }) => ({
    TopicKeyArn: topicKey,
    ...eventsParameters(events),
    ...routesParameters(routes),
    ...organizationParameters(organization, routes),
  }),
  drift: ({ topicKey, drift }) => ({ TopicKeyArn: topicKey, ...driftParameters(drift) }),
};

/**
 * The parameter that each part puts into a function's environment. `maxBytes` is what Lambda's 4 KB leave beside the
 * function's other variables, with the longest namespace, region and queue name.
 * https://docs.aws.amazon.com/lambda/latest/dg/gettingstarted-limits.html
 */
const ENVIRONMENT_PARAMETERS: Partial<Record<Part, { name: string; setting: string; maxBytes: number }>> = {
  resources: { name: 'Grants', setting: 'grants', maxBytes: 3750 },
  macro: { name: 'IncludeBuckets', setting: 'macro.includeBuckets', maxBytes: 4000 },
  events: { name: 'Routes', setting: 'routes', maxBytes: 3400 },
  drift: { name: 'Settings', setting: 'drift', maxBytes: 3700 },
};

function checkEnvironmentSize(part: Part, parameters: Parameters): void {
  const limit = ENVIRONMENT_PARAMETERS[part];
  const bytes = limit ? environmentBytes(String(parameters[limit.name] ?? '')) : 0;
  if (!limit || bytes <= limit.maxBytes) return;
  throw new InputError(
    `${limit.setting}: these take ${bytes} bytes of a function's 4 KB of environment, where a quote counts twice, and ` +
      `${limit.maxBytes} fit: write fewer or shorter entries, or install a second namespace`,
  );
}

/** The parameters that a configuration gives to a part's template. */
export function partParameters(config: Config, part: Part): Record<string, string> {
  const parameters: Parameters = {
    PermissionsBoundary: config.permissionsBoundary,
    LogRetentionDays: config.logRetentionDays,
    ...SECTIONS[part]?.(config),
    ...config.parameters?.[part],
  };
  checkEnvironmentSize(part, parameters);
  return Object.fromEntries(
    Object.entries(parameters).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
  );
}

/** Renames the key `organisation` to `organization`. stackhand.yaml takes both spellings. */
function respellOrganization<Section extends object>(section: Section, path: string): Section {
  if (!('organisation' in section)) return section;
  if ('organization' in section) throw new InputError(`${path}organization: give this or organisation, but not both`);
  const { organisation: organization, ...rest } = section;
  return { ...rest, organization } as Section;
}

/** Validates the content of a stackhand.yaml. Throws an `InputError` that names each invalid setting. */
export function checkConfig(value: unknown, locate?: LocatedValue['locate']): Config {
  // A section whose entries are all commented out reads as null.
  const sections = isObject(value)
    ? Object.fromEntries(Object.entries(value).filter(([, section]) => section !== null))
    : value;
  const given = checkAgainstSchema<Config>(configSchema, { value: sections, locate });
  try {
    const config = { ...respellOrganization(given, '') };
    if (config.rollout) {
      config.rollout = respellOrganization(config.rollout, 'rollout.');
      if (!config.rollout.organization) throw new InputError('rollout.organization is required');
    }
    for (const part of PARTS) partParameters(config, part);
    return config;
  } catch (error) {
    throw error instanceof InputError && locate ? new DocumentError({ file: locate([]).file }, error.message) : error;
  }
}

export async function readConfig(path: string): Promise<Config> {
  const [document, second] = parseDocuments(await readTextFile(path), { file: displayName(path) });
  if (second) throw new DocumentError(second.locate([]), 'a second document starts here, and only one is expected');
  if (!document) return {};
  // A repeated `routes:` would drop the first without a word, and a leading zero would change an account id.
  const altered = document.warnings().filter(({ typed }) => !/^(yes|no|on|off)$/i.test(typed ?? ''));
  refuseIssues(
    altered.map(({ location, message }) => ({ path: location.path, message })),
    document,
  );
  return checkConfig(document.value, document.locate);
}
export { alarmsParameters } from './alarms.ts';
export type { RolloutConfig } from './rollout.ts';
