// Reads and checks the option `accounts`, and the accounts and units that a test names later.

import { readDocument } from '../input/files/index.ts';
import { checkAgainstSchema, InputError } from '../input/index.ts';
import { type AccountAndRegion, isAccountId, isRegionName, type RehearsedOrganization } from './core/index.ts';

const UNIT = '(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})';
const UNIT_PATH = new RegExp(`^${UNIT}(/${UNIT})*$`);

const account = { description: "An account's id, in quotes.", type: 'string', pattern: '^[0-9]{12}$' };
const accounts = { type: 'array', items: account };

const SCHEMA = {
  type: 'object',
  properties: {
    organization: { type: 'string', pattern: '^o-[a-z0-9]{10,32}$' },
    units: { type: 'object', additionalProperties: accounts },
    managementAccount: account,
    delegatedAdministrators: accounts,
  },
  additionalProperties: false,
};

export function checkUnitPath(path: string): void {
  if (UNIT_PATH.test(path)) return;
  throw new InputError(`${path} is not the id of a unit, such as ou-ab12-cdef3456, or of the root, such as r-ab12`);
}

export function checkAccountAndRegion({ account, region }: AccountAndRegion): void {
  if (!isAccountId(account)) throw new InputError(`the account must be 12 digits, not ${account}`);
  if (!isRegionName(region)) throw new InputError(`${region} is not a region's name`);
}

/** `option` is a boolean, an organization, or the path of a file that holds one. */
export async function readOrganization(option: unknown): Promise<RehearsedOrganization | false> {
  if (typeof option === 'boolean') return option && {};
  const document = typeof option === 'string' ? await readDocument(option) : { value: option };
  const organization = checkAgainstSchema<RehearsedOrganization>(SCHEMA, document);
  const unitOf = new Map<string, string>();
  for (const [path, members] of Object.entries(organization.units ?? {})) {
    checkUnitPath(path);
    for (const member of members) {
      if (unitOf.has(member))
        throw new InputError(
          `the account ${member} is in ${unitOf.get(member)} and in ${path}, but may be in one unit`,
        );
      unitOf.set(member, path);
    }
  }
  return organization;
}
