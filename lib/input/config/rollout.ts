export interface RolloutConfig {
  organisation: string;
  units: string[];
  regions: string[];
  delegatedAdmin?: boolean;
}

const listOf = (description: string, pattern: string): object => ({
  description,
  type: 'array',
  minItems: 1,
  uniqueItems: true,
  items: { type: 'string', pattern },
});

export const rolloutSchema = {
  description: 'Where `stackhand install --rollout` installs, through StackSets.',
  type: 'object',
  properties: {
    organisation: {
      description: "The organisation's id. Its accounts may read the functions' code.",
      type: 'string',
      pattern: '^o-[a-z0-9]{10,32}$',
    },
    units: listOf('Organisational units, or the root.', '^(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})$'),
    regions: listOf('The regions to install in.', '^[a-z]{2,4}(-[a-z]+){1,2}-[0-9]{1,2}$'),
    delegatedAdmin: {
      description: 'True in a delegated administrator, false in the management account. Default: false.',
      type: 'boolean',
    },
  },
  required: ['organisation', 'units', 'regions'],
  additionalProperties: false,
} as const;

/** Parameters of templates/rollout.yaml. */
export function rolloutParameters({ units, regions, delegatedAdmin }: RolloutConfig): Record<string, string> {
  return { Units: units.join(','), Regions: regions.join(','), CallAs: delegatedAdmin ? 'DELEGATED_ADMIN' : 'SELF' };
}
