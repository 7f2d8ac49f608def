/** Applies where every list that is given has a match. Without `paths`, the whole resource is ignored. */
export interface IgnoreRule {
  stacks?: string[];
  types?: string[];
  logicalIds?: string[];
  paths?: string[];
}

export interface GuardRule {
  stacks: string[];
  terminationProtection?: boolean;
  stackPolicy?: boolean;
}

/** The part of the `drift` section of stackhand.yaml that the function reads. */
export interface DriftSettings {
  stacks?: string[];
  exclude?: string[];
  tags?: Record<string, string>;
  stackSets?: string[];
  delegatedAdmin?: boolean;
  ignore?: IgnoreRule[];
  guards?: GuardRule[];
  maskAllValues?: boolean;
  callsPerSecond?: number;
}

export const DEFAULT_CALLS_PER_SECOND = 4;
