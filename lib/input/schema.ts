import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import type { Document } from './documents.ts';
import { InputError } from './errors.ts';
import { type Json, own, type Path } from './json.ts';
import { placed } from './place.ts';
import { didYouMean } from './suggest.ts';

const MAX_LISTED = 20;

export interface Problem {
  path: Path;
  message: string;
}

/** A value, with the way back to its text if it was read from one. */
export interface Checked extends Partial<Pick<Document, 'locate'>> {
  value: unknown;
}

const validators = new WeakMap<object, ValidateFunction>();

/** What is wrong with `value` by a draft-07 schema. It changes nothing, and no message quotes a value. */
export function schemaProblems(schema: object, value: unknown): Problem[] {
  let validate = validators.get(schema);
  if (!validate) {
    const ajv = new Ajv({ allErrors: true, verbose: true, strict: false, ownProperties: true });
    validate = formats.default(ajv).compile(schema);
    validators.set(schema, validate);
  }
  if (validate(value)) return [];
  // These two only repeat that a schema inside them failed.
  const errors = (validate.errors ?? []).filter(({ keyword }) => keyword !== 'if' && keyword !== 'propertyNames');
  return errors.map((error) => describe(error, pathOf(error.instancePath, value)));
}

/** Returns the value, or throws an `InputError` that lists each problem with its file, line and path. */
export function checkAgainstSchema<Value>(schema: object, checked: Checked): Value {
  refuseProblems(schemaProblems(schema, checked.value), checked);
  return checked.value as Value;
}

/** Throws an `InputError` that lists the problems, if there are any. */
export function refuseProblems(problems: Problem[], { locate }: Pick<Checked, 'locate'>): void {
  const lines = [...new Set(problems.map(({ path, message }) => placed(locate?.(path) ?? { path }, message)))];
  if (lines.length > MAX_LISTED) lines.splice(MAX_LISTED, Infinity, `and ${lines.length - MAX_LISTED} more`);
  if (lines.length > 0) throw new InputError(lines.join('\n'));
}

function pathOf(pointer: string, root: unknown): Path {
  let node = root;
  return pointer
    .split('/')
    .slice(1)
    .map((escaped) => {
      const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
      const step = Array.isArray(node) ? Number(key) : key;
      node = own(node as Record<string, Json>, key);
      return step;
    });
}

function describe({ keyword, params, message, parentSchema, data, propertyName }: ErrorObject, path: Path): Problem {
  if (propertyName !== undefined) return { path: [...path, propertyName], message: `the name ${message}` };
  switch (keyword) {
    case 'additionalProperties': {
      const known = Object.keys(parentSchema?.properties ?? {});
      const hint =
        didYouMean(params.additionalProperty, known) || (known.length ? ` (known: ${known.join(', ')})` : '');
      return { path: [...path, params.additionalProperty], message: `unknown key${hint}` };
    }
    case 'required':
      return { path, message: `${params.missingProperty} is required` };
    case 'enum': {
      const quoted = params.allowedValues.some((allowed: unknown) => String(allowed) === data);
      return {
        path,
        message: quoted ? 'write it without quotes' : `must be one of: ${params.allowedValues.join(', ')}`,
      };
    }
    case 'pattern':
      return { path, message: parentSchema?.patternErrorMessage ?? message };
    case 'const':
      return { path, message: `must be ${JSON.stringify(params.allowedValue)}` };
    case 'type': {
      const unquoted = params.type === 'string' && (typeof data === 'number' || typeof data === 'boolean');
      return { path, message: `${message}${unquoted ? ': put it in quotes' : ''}` };
    }
    default:
      return { path, message: message ?? `fails ${keyword}` };
  }
}
