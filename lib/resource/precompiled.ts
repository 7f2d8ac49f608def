import type { ValidateFunction } from 'ajv';

/** The validator of a schema, given as JSON text. `stackhand build` replaces this module with one that has them. */
export function precompiledValidator(_schema: string): ValidateFunction | undefined {
  return undefined;
}
