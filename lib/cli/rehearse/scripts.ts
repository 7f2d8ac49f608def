import { readDocument } from '../../input/files/index.ts';
import { checkAgainstSchema, InputError } from '../../input/index.ts';
import type { ResourceScript, ScenarioOptions } from '../../rehearsal/index.ts';

const text = { type: 'string' };
const seconds = { type: 'number', minimum: 0 };
const closed = (properties: object, required: string[] = []): object => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

const scriptsSchema = {
  type: 'object',
  additionalProperties: closed({
    standIn: { type: 'boolean' },
    id: text,
    attributes: { type: 'object' },
    seconds,
    fail: closed({ create: text, update: text, delete: text, drift: text, times: { type: 'integer', minimum: 1 } }),
    signals: {
      type: 'array',
      items: closed(
        { id: text, status: { enum: ['SUCCESS', 'FAILURE'] }, reason: text, data: text, afterSeconds: seconds },
        ['id'],
      ),
    },
  }),
};

/** The scripts of a `--script` file, then those that `--attribute Resource.Name=value` stands for. */
export async function readScripts(
  file: string | undefined,
  attributes: Record<string, string>,
): Promise<ScenarioOptions['scripts']> {
  const scripts = file
    ? checkAgainstSchema<Record<string, ResourceScript>>(scriptsSchema, await readDocument(file))
    : {};
  return [...Object.entries(scripts), ...Object.entries(attributes).map(parseAttributeFlag)];
}

function parseAttributeFlag([key, value]: [string, string]): [string, ResourceScript] {
  const [, target, name] = key.match(/^([^.]+)\.(.+)$/) ?? [];
  if (!target || !name)
    throw new InputError(`--attribute ${key}: write Resource.Attribute=VALUE, or Resource.Ref=VALUE`);
  return [target, name === 'Ref' ? { id: value } : { attributes: { [name]: value } }];
}
