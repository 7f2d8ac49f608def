import { refuse } from '../errors.ts';
import { describe, numberIn, toList } from '../evaluate/arguments.ts';
import { resolve, resolveWholly } from '../evaluate/fold.ts';
import type { Handler, Value } from '../evaluate/scope.ts';

/** As many as survive the trip through a double. */
const SIGNIFICANT_DIGITS = 15;

function toNumber(value: Value): number {
  return exact(numberIn(value) ?? refuse(`expected a number, not ${describe(value)}`));
}

function exact(number: number): number {
  if (!(Math.abs(number) <= Number.MAX_SAFE_INTEGER)) refuse('a number is too large to be held exactly');
  return number === 0 ? 0 : number;
}

function decimalsOf(number: number): number {
  const [digits = '', exponent] = number.toExponential().split('e');
  return Math.max(0, (digits.split('.')[1]?.length ?? 0) - Number(exponent));
}

/** Works on whole multiples of the last decimal place, so that 0.1 + 0.2 is 0.3 and 1.1 - 1 is 0.1. */
function scaled(operation: (a: number, b: number) => number): (a: number, b: number) => number {
  return (a, b) => {
    const scale = 10 ** Math.max(decimalsOf(a), decimalsOf(b));
    const [x, y] = [Math.round(a * scale), Math.round(b * scale)];
    return Number.isSafeInteger(x) && Number.isSafeInteger(y) ? operation(x, y) / scale : operation(a, b);
  };
}

function tidy(number: number): number {
  return exact(Number.isInteger(number) ? number : Number(number.toPrecision(SIGNIFICANT_DIGITS)));
}

function divisor(number: number): number {
  return number === 0 ? refuse('division by zero') : number;
}

function ofMany(operation: (a: number, b: number) => number): Handler {
  return (args, scope) => {
    const numbers = toList(resolveWholly(args, 'each number', scope), 'the argument').map(toNumber);
    if (numbers.length === 0) refuse('expected at least one number');
    return numbers.reduce((a, b) => tidy(operation(a, b)));
  };
}

function ofTwo(operation: (a: number, b: number) => number | boolean): Handler {
  return (args, scope) => {
    const numbers = toList(resolveWholly(args, 'each number', scope), 'the argument');
    if (numbers.length !== 2) refuse(`expected [number, number], not a list of ${numbers.length}`);
    const result = operation(toNumber(numbers[0]), toNumber(numbers[1]));
    return typeof result === 'number' ? tidy(result) : result;
  };
}

function ofOne(operation: (a: number) => number): Handler {
  return (args, scope) => exact(operation(toNumber(resolve(args, 'the number', scope))));
}

export const NUMBER_FUNCTIONS: Record<string, Handler> = {
  Add: ofMany(scaled((a, b) => a + b)),
  Subtract: ofTwo(scaled((a, b) => a - b)),
  Multiply: ofMany((a, b) => a * b),
  Divide: ofTwo((a, b) => a / divisor(b)),
  Modulo: ofTwo(scaled((a, b) => a % divisor(b))),
  Min: ofMany(Math.min),
  Max: ofMany(Math.max),
  Floor: ofOne(Math.floor),
  Ceil: ofOne(Math.ceil),
  Round: ofOne((a) => Math.sign(a) * Math.round(Math.abs(a))),
  LessThan: ofTwo((a, b) => a < b),
  LessThanOrEqual: ofTwo((a, b) => a <= b),
  GreaterThan: ofTwo((a, b) => a > b),
  GreaterThanOrEqual: ofTwo((a, b) => a >= b),
};
