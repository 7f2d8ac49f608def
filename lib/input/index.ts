export {
  copySpellings,
  spellDecimal,
  storeSpellings,
  stringifyJson,
  withDecimalsAsText,
  withSpeltDecimals,
} from './decimals.ts';
export { InputError } from './errors.ts';
export {
  cloneJson,
  formatPath,
  isCollection,
  isObject,
  isSameJson,
  isScalar,
  type Json,
  type JsonObject,
  keysInOrder,
  own,
  type Path,
  type Scalar,
  SpeltDecimal,
  setOwn,
  tryJson,
} from './json.ts';
export { createJsonataRunner } from './jsonata.ts';
export type { JsonataJob } from './jsonata-evaluate.ts';
export { toPart, withNeededParts } from './part-names.ts';
export {
  checkAgainstSchema,
  findSchemaIssues,
  type LocatedValue,
  refuseIssues,
} from './schema.ts';
export {
  describeSchemaErrors,
  parseJsonPointer,
  toJsonPointer,
  type ValidationIssue,
} from './schema-errors.ts';
export {
  DocumentError,
  type SourceLocation,
  withLocation,
} from './source-location.ts';
export { closest, didYouMean, refuseUnknownOptions } from './suggest.ts';
