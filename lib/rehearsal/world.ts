import type { Cloud } from './cloud/types.ts';
import type { Engine } from './cloudformation/types.ts';

/** The two halves of a running rehearsal. */
export interface World {
  cloud: Cloud;
  engine: Engine;
}
