import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readConfig } from '../../lib/config/index.ts';
import { InputError } from '../../lib/input/errors.ts';
import { readParameterFile, readParameters } from '../../lib/input/files/index.ts';
import { expand, readTemplateFile } from '../../lib/template/public.ts';
import { folderWith } from '../support/cli.ts';

const saved = (content: string | Buffer) => join(folderWith({ file: content }), 'file');
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

const WAYS: Record<string, (text: string) => string | Buffer> = {
  'with a byte order mark': (text) => `\uFEFF${text}`,
  'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
  'with CR': (text) => text.replaceAll('\n', '\r'),
  'by PowerShell, as UTF-16': (text) => utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'as big-endian UTF-16': (text) => utf16(`\uFEFF${text}`).swap16(),
  'as UTF-16 without a mark': utf16,
  'as big-endian UTF-16 without a mark': (text) => utf16(text).swap16(),
  'between blank lines': (text) => `\n  \n${text}\n\n`,
  'between empty documents': (text) => `---\n# generated\n---\n${text}\n---\n`,
  'with an end marker': (text) => `%YAML 1.1\n---\n${text}\n...\n`,
};

describe.for(Object.entries(WAYS))('a file saved %s', ([, save]) => {
  const template = { Resources: { A: { Type: 'T', Properties: { Script: 'Grüß\n😀\uFFFD\n' } } } };

  test('is the same template', async () => {
    const yaml = 'Resources:\n  A:\n    Type: T\n    Properties:\n      Script: |\n        Grüß\n        😀\uFFFD\n';
    expect(await readTemplateFile(saved(save(yaml)))).toEqual(template);
    expect(await readTemplateFile(saved(save(JSON.stringify(template, null, '\t'))))).toEqual(template);
  });

  test('holds the same parameters and configuration', async () => {
    const file = await readParameterFile(saved(save('[\n{"ParameterKey": "A", "ParameterValue": "é"}\n]')));
    expect(file.parameters).toEqual({ A: 'é' });
    expect(await readConfig(saved(save('macro:\n  includeBuckets: [shop]')))).toEqual({
      macro: { includeBuckets: ['shop'] },
    });
  });
});

test('lines are counted alike whatever ends them', async () => {
  const template = await readTemplateFile(saved(utf16('\uFEFFResources:\r\n  A:\r\n    Type: !Ref B\r\n')));
  await expect(expand(template)).rejects.toMatchObject({ line: 3, column: 5 });
});

test.for([
  [
    'Windows-1252',
    () => saved(Buffer.from('a: 1\nb: é', 'latin1')),
    'is not UTF-8 text (see line 2): save it as UTF-8',
  ],
  [
    'UTF-32',
    () => saved(Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0])),
    'is binary, or in an encoding such as UTF-32',
  ],
  ['UTF-16 that is cut short', () => saved(utf16('\uFEFFa: 1').subarray(0, -1)), 'is not UTF-8 text'],
  ['nothing but comments', () => saved('# soon\n'), 'the document is empty'],
  ['17 MiB', () => saved(Buffer.alloc(17 * 2 ** 20, ' ')), 'it is larger than 16 MiB'],
  ['a folder', () => folderWith(), 'it is a folder, not a file'],
  ['no file', () => join(folderWith(), 'absent'), 'there is no such file'],
] as const)('%s is refused by name and cause', async ([, make, cause]) => {
  const path = make();
  const error = await readTemplateFile(path).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(path);
  expect(error.message).toContain(cause);
});

test('a JSON error does not quote the text around it', async () => {
  const error = await readParameterFile(saved('{\n"Password": hunter2\n}')).catch((thrown) => thrown);
  expect(error.message).toMatch(/:2:13: not valid JSON/);
  expect(error.message).not.toContain('unter2');
});

describe('parameter files', () => {
  test.for([
    ['[{"ParameterKey": "A", "ParameterValue": "x=1"}]', { parameters: { A: 'x=1' } }],
    ['["A=x=1", "B="]', { parameters: { A: 'x=1', B: '' } }],
    ['[{"ParameterKey": "A", "UsePreviousValue": true}]', { parameters: {}, usePrevious: ['A'] }],
    [
      '{"Parameters": {"A": "1"}, "Tags": {"Team": "shop"}, "StackPolicy": {"Statement": []}}',
      { parameters: { A: '1' }, tags: { Team: 'shop' }, stackPolicy: { Statement: [] } },
    ],
    ['{"Parameters": [{"ParameterKey": "A", "ParameterValue": "1"}]}', { parameters: { A: '1' } }],
    ['{"Version": 1.10, "Tags": "a,b"}', { parameters: { Version: '1.10', Tags: 'a,b' } }],
    ['{"Id": 12345678901234567890}', { parameters: { Id: '12345678901234567890' } }],
    [
      'Account: 012345670123\nCountry: NO\nZones: [a, 1.0]',
      { parameters: { Account: '012345670123', Country: 'NO', Zones: 'a,1.0' } },
    ],
    [
      'A: &x 001234567012\nB: *x\n<<: { C: 1.10, D: off }',
      { parameters: { A: '001234567012', B: '001234567012', C: '1.10', D: 'off' } },
    ],
    ['A: &x [007, True]\nB: *x', { parameters: { A: '007,True', B: '007,True' } }],
    ['{"A": 1e3, "B": true, "C": [4.0]}', { parameters: { A: '1e3', B: 'true', C: '4.0' } }],
    ['- { ParameterKey: 007, ParameterValue: 0x1F }', { parameters: { '007': '0x1F' } }],
    ['# prod\nA=x=1\n\nB=\nC = a: b \nD=007', { parameters: { A: 'x=1', B: '', C: 'a: b', D: '007' } }],
    [
      'export A=" x "\nB=\'a # b\' # note\nC={"a": "b"}\nD=a#b',
      { parameters: { A: ' x ', B: 'a # b', C: '{"a": "b"}', D: 'a#b' } },
    ],
    [
      'ParameterKey=A,ParameterValue=x\\,y\nParameterValue="a,b",ParameterKey=B\nParameterKey=C,UsePreviousValue=true',
      { parameters: { A: 'x,y', B: 'a,b' }, usePrevious: ['C'] },
    ],
    ['["ParameterKey=A,ParameterValue=x,y=1", "ParameterKey=z"]', { parameters: { A: 'x,y=1', ParameterKey: 'z' } }],
    [
      'template-file-path: app.yaml\nparameters: { A: 1.0 }\ntags: { cost: 007 }',
      { parameters: { A: '1.0' }, tags: { cost: '007' } },
    ],
    ['template-file-path: app.yaml\nparameters:\ntags:', { parameters: {} }],
    ['parameters: { A: b }', { parameters: { A: 'b' } }],
    ['parameters: a\ntags: b', { parameters: { parameters: 'a', tags: 'b' } }],
  ] as const)('%s', async ([text, content]) => {
    expect(await readParameterFile(saved(text))).toEqual({ usePrevious: [], tags: {}, ...content });
  });

  test.for([
    ['["A=1",\n"A=2"]', ':2:1: [1]: A is given twice'],
    ['A: 1\nA: 2', ':2:1: A: A is given twice'],
    ['[{"Key": "A", "Value": "1"}]', 'expected "Key=Value", or ParameterKey and ParameterValue'],
    ['A:', 'write "" for no text'],
    ['A: 1\nTags: { B: 2 }', 'A: unknown key; in this format, parameters go under Parameters'],
    ['A', 'expected a map, a list'],
    ['A=1\nA=2', ':2:1: A is given twice'],
    ['A=1\nB: 2', ':2:1: expected Key=Value'],
    ['A=1 # one', 'put the value of A in quotes'],
    ['A="one\ntwo"', ':1:1: the quote in the value of A is not closed'],
    ['ParameterKey=A,ParameterValue=1 ParameterKey=B,ParameterValue=2', 'give one ParameterKey on each line'],
    ['ParameterKey=A,UsePreviousValue=false', 'A needs a ParameterValue'],
    ['template-file-path: a\nparamters: { A: b }', 'unknown key (did you mean parameters?)'],
  ])('%j is refused', async ([text, message]) => {
    await expect(readParameterFile(saved(text))).rejects.toThrow(message);
  });

  test('override each other in order, and flags override them', async () => {
    const first = saved('{"Parameters": {"A": 1, "B": 1, "C": 1, "D": 1}, "Tags": {"T": 1, "U": 1}}');
    const second = saved('parameters: ["B=2", "ParameterKey=C,UsePreviousValue=true"]\ntags: { U: 2 }');
    const flags = ['ParameterKey=D,ParameterValue=4', `file://${saved('D=3\nE=3')}`, 'F=file://x'];
    expect(await readParameters([first, `file://${second}`], flags)).toEqual({
      parameters: { A: '1', B: '2', D: '4', E: '3', F: 'file://x' },
      usePrevious: ['C'],
      tags: { T: '1', U: '2' },
      fromFlags: ['D', 'F'],
    });
  });

  test("may be the AWS CLI's items, as its --parameters takes them", async () => {
    const files = ['ParameterKey=A,ParameterValue=007', saved('A=1\nB=1'), 'ParameterKey=C,ParameterValue=2'];
    expect((await readParameters(files, ['C=3'])).parameters).toEqual({ A: '007', B: '1', C: '3' });
  });
});

test.for([
  ['macro:\n  includeBucket: [shop]', ':2:3: macro.includeBucket: unknown key (did you mean includeBuckets?)'],
  ['macro:\n  includeBuckets: ["s3://shop"]', ':2:20: macro.includeBuckets[0]: must match pattern'],
  ['macro: {}\nmacro: {}', ':2:1: macro: duplicate key'],
])('the configuration %j is refused', async ([text, message]) => {
  await expect(readConfig(saved(text))).rejects.toThrow(message);
});
