export { waitCondition } from './wait-condition.ts';
export { waitHandle } from './wait-handle.ts';
