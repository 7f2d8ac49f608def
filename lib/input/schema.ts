// Checks a file's content against a JSON Schema.
import type { ValidateFunction } from 'ajv';
import { InputError } from './errors.ts';
import type { ParsedDocument } from './files/documents.ts';
import { describeSchemaErrors, type ValidationIssue } from './schema-errors.ts';
import { withLocation } from './source-location.ts';

const MAX_LISTED = 20;

/** A value to check. `locate` is there if the value was read from a file. */
export interface LocatedValue extends Partial<Pick<ParsedDocument, 'locate'>> {
  value: unknown;
}

const validators = new WeakMap<object, ValidateFunction>();

/** ajv is loaded on first use, because most commands check no file. A bundler cannot follow this, so no function may call it. */
function compileSchema(schema: object): ValidateFunction {
  const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);
  const { Ajv }: typeof import('ajv') = require('ajv');
  const { default: addFormats }: typeof import('ajv-formats').default = require('ajv-formats');
  return addFormats(new Ajv({ allErrors: true, verbose: true, strict: false, ownProperties: true })).compile(schema);
}

/** Validates `value` against a draft-07 schema without changing it. No message quotes a value. */
export function findSchemaIssues(schema: object, value: unknown): ValidationIssue[] {
  const validate = validators.get(schema) ?? compileSchema(schema);
  validators.set(schema, validate);
  return validate(value) ? [] : describeSchemaErrors(validate.errors, { schema, value, wording: 'file' });
}

/** Returns the value, or throws an `InputError` that lists each issue with its file, line and path. */
export function checkAgainstSchema<Value>(schema: object, checked: LocatedValue): Value {
  refuseIssues(findSchemaIssues(schema, checked.value), checked);
  return checked.value as Value;
}

/** Throws an `InputError` that lists the issues, if there are any. */
export function refuseIssues(issues: ValidationIssue[], { locate }: Pick<LocatedValue, 'locate'>): void {
  const lines = [...new Set(issues.map(({ path, message }) => withLocation(locate?.(path) ?? { path }, message)))];
  if (lines.length > MAX_LISTED) lines.splice(MAX_LISTED, Infinity, `and ${lines.length - MAX_LISTED} more`);
  if (lines.length > 0) throw new InputError(lines.join('\n'));
}
