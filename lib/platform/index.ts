export {
  formatEmptyBucketId,
  type PolicySnapshot,
  parseEmptyBucketId,
  type RetentionPolicies,
} from './empty-bucket-id.ts';
export type { Grant } from './function-settings.ts';
export {
  DEFAULT_CALLS_PER_SECOND,
  type DriftSettings,
  decodeRoutes,
  encodeRoutes,
  type IgnoreRule,
  MAX_ROUTES_BYTES,
  type OperationLimits,
  ROUTE_TYPES,
  type Route,
  type SecretReference,
} from './function-settings.ts';
export { packagePath, packageVersion } from './package-root.ts';
export { environmentBytes, packJson, unpackJson } from './packed-json.ts';
export {
  DEFAULT_NAMESPACE,
  isPartAvailable,
  NEEDS,
  PARTS,
  type Part,
  partStackName,
  partTemplateFile,
  REGIONS_WITHOUT_FUNCTION_URLS,
  SERVICE_TOKEN_EXPORTS,
} from './parts.ts';
export {
  AWS_CALL_ID_INFIX,
  buildProviderVariables,
  buildWiringStatements,
  coreExportNames,
  formatStatementsForRole,
  isOtherLanguage,
  NAMESPACE_TAG,
  POLL_QUEUE_ID_SUFFIX,
  pollMaxConcurrencyFor,
  pollQueuePrefixOf,
  WIRING_SETTINGS,
  type WiringKind,
  type WiringNames,
} from './provider-wiring.ts';
export { sha256 } from './sha256.ts';
