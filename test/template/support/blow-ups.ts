// Small expressions that stand for far too much. The tests check that each is refused, and the benchmark how soon.

const nested = (levels: number, wrap: (inner: string, level: number) => string, core: string): string =>
  Array.from({ length: levels }).reduce<string>((inner, _, level) => wrap(inner, level), core);

const HUNDRED = '{ Stackhand::Range: 100 }';
const query = (expression: string): string => `{ Stackhand::Query: { Expression: "${expression}" } }`;

/** By name: the YAML, and what its refusal says. */
export const BLOW_UPS: Record<string, [string, RegExp]> = {
  range: ['{ Stackhand::Range: 1000000000 }', /the limit is 10000/],
  loops: [
    nested(6, (inner, n) => `{ "Fn::ForEach::L${n}": [I${n}, ${HUNDRED}, { "K\${I${n}}": ${inner} }] }`, 'a'),
    /too large/,
  ],
  'empty loops': [
    nested(6, (inner, n) => `{ "Fn::ForEach::L${n}": [I${n}, ${HUNDRED}, ${inner}] }`, '{}'),
    /too large/,
  ],
  maps: [nested(6, (inner, n) => `{ Stackhand::Map: [I${n}, ${HUNDRED}, ${inner}] }`, 'a'), /too large/],
  'maps that double a value': [
    nested(60, (inner) => `{ Stackhand::Map: [I, ${inner}, [!Ref I, !Ref I]] }`, '[a]'),
    /too large/,
  ],
  'subs that double a text': [nested(60, (inner) => `!Sub ["\${A}\${A}", { A: ${inner} }]`, 'a'), /too large/],
  'a sub that repeats a text': [
    nested(4, (inner) => `!Sub ["${'${A}'.repeat(1000)}", { A: ${inner} }]`, 'a'),
    /too large/,
  ],
  replacements: [nested(12, (inner) => `{ Stackhand::Replace: [${inner}, a, aaaaaaaaaa] }`, 'a'), /too large/],
  'escapes of escapes': [nested(60, (inner) => `{ "Fn::ToJsonString": [${inner}] }`, 'a'), /too large/],
  'a loop of queries': [
    '{ Stackhand::Map: [I, { Stackhand::Range: 9999 }, { Stackhand::Query: { Expression: $, Input: !Ref I } }] }',
    /different includes and queries/,
  ],
  aliases: [
    `[&a0 a, ${Array.from({ length: 12 }, (_, n) => `&a${n + 1} [${`*a${n}, `.repeat(9)}]`).join(', ')}]`,
    /aliases stand for/,
  ],
  nesting: [`${'['.repeat(50_000)}${']'.repeat(50_000)}`, /nested more than/],
  'an endless query': [query('($f := function($n) { $f($n + 1) }; $f(0))'), /time limit/],
  'a backtracking query': [query(`$match('${'a'.repeat(60)}!', /^(a+)+$/)`), /time limit/],
  'a query that doubles a text': [query("$reduce([1..40], function($t, $n) { $t & $t }, 'a')"), /size limit/],
  'a query with a long range': [query('[1..9999999]'), /sequence|time limit/i],
};
