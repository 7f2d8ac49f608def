import type { Path } from '../input/json.ts';
import { TemplateError } from '../template/errors.ts';
import { placeIn } from '../template/origin.ts';
import type { Template } from '../template/types.ts';

export const MAX_INLINE_BYTES = 51_200;
export const MAX_TEMPLATE_BYTES = 1024 * 1024;
const MAX_MEMBERS = { Resources: 500, Parameters: 200, Outputs: 200, Mappings: 200 };
const MAX_MAPPING_ATTRIBUTES = 200;
const MAX_NAME_LENGTH = 255;
const MAX_DESCRIPTION_BYTES = 1024;
const MAX_DYNAMIC_REFERENCES = 60;

/** Throws a `TemplateError`, placed in `source`, that names the quota which `result` passes. */
export function checkQuotas(result: Template, source: Template): void {
  const refuse = (path: Path, reason: string): never => {
    throw new TemplateError(placeIn(source, path), reason);
  };
  const limit = (path: Path, count: number, quota: number, what: string): void => {
    if (count > quota) refuse(path, `the result has ${count} ${what}, and CloudFormation's quota is ${quota}`);
  };

  for (const [section, quota] of Object.entries(MAX_MEMBERS)) {
    const names = Object.keys(result[section as keyof typeof MAX_MEMBERS] ?? {});
    limit([section], names.length, quota, section.toLowerCase());
    if (section !== 'Resources' && section !== 'Outputs') continue;
    for (const name of names) {
      if (name.length > MAX_NAME_LENGTH)
        limit([section, name], name.length, MAX_NAME_LENGTH, 'characters in this name');
      if (/^[A-Za-z0-9]+$/.test(name) || name === 'Fn::Transform') continue;
      refuse([section, name], 'a logical id holds only letters and digits; in a loop, &{Name} drops the others');
    }
  }
  if (Object.keys(result.Resources).length === 0) refuse(['Resources'], 'CloudFormation needs at least one resource');
  for (const [name, mapping] of Object.entries(result.Mappings ?? {})) {
    limit(['Mappings', name], Object.keys(mapping ?? {}).length, MAX_MAPPING_ATTRIBUTES, 'attributes in this mapping');
  }
  const description = Buffer.byteLength(String(result.Description ?? ''));
  limit(['Description'], description, MAX_DESCRIPTION_BYTES, 'bytes of description');

  const json = JSON.stringify(result);
  limit([], Buffer.byteLength(json), MAX_TEMPLATE_BYTES, 'bytes of template body');
  const references = new Set(json.match(/\{\{resolve:[^"]{1,2048}?\}\}/g));
  limit([], references.size, MAX_DYNAMIC_REFERENCES, 'dynamic references');
}
