import type { World } from '../core/world.ts';
import type { CodeStore } from './code.ts';
import type { Executor } from './executor.ts';
import type { Functions } from './functions.ts';

export interface FunctionUrl {
  functionName: string;
  authType: string;
}

export interface Lambda {
  world: World;
  functions: Functions;
  code: CodeStore;
  executor: Executor;
  /** By id. */
  urls: Map<string, FunctionUrl>;
}
