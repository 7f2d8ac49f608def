import type { Command } from 'commander';
import { isCustomResource } from '../cfn/index.ts';
import { readParameters } from '../input/files/index.ts';
import {
  type FaultResult,
  isAssembly,
  listStacksToDeploy,
  type Notice,
  type PlannedUpdate,
  type PlayedLifecycle,
  playLifecycle,
  runFaultScenarios,
  type ScenarioOptions,
  withScenario,
} from '../rehearsal/index.ts';
import { exitOnInterrupt } from './interrupt.ts';
import { keyValue, repeated, withExamples } from './options.ts';
import { showLog, showNotice } from './rehearse/notices.ts';
import {
  type AccountFlags,
  collectBefore,
  collectUpdate,
  findConfigFile,
  OPEN_GRANT_NOTE,
  reclaimTemplate,
  toRehearseOptions,
  withAccountOptions,
} from './rehearse/options.ts';
import { readScripts } from './rehearse/scripts.ts';
import { isDefect, isUnchecked, showFaultResults } from './rehearse/show-faults.ts';
import { createLifecyclePrinter, showSummary } from './rehearse/show-lifecycle.ts';
import { note, print, safeJson, safeLine } from './terminal.ts';

interface Flags extends AccountFlags {
  parameter?: string[];
  parameters?: string[];
  update?: PlannedUpdate[];
  before?: ScenarioOptions['before'];
  attribute?: Record<string, string>;
  script?: string;
  stack?: string;
  faults?: boolean;
  strict?: boolean;
  json?: boolean;
}

export function configure(command: Command): void {
  command
    .usage('[options] <template>')
    .argument('[template]', 'a CloudFormation or SAM template, or a cdk.out folder')
    .option('-p, --parameter <KEY=VALUE>', 'a parameter of the create; repeatable', repeated)
    .option('--parameters <file>', 'a file of parameters: JSON, YAML or Key=Value lines; repeatable', repeated)
    .option(
      '-u, --update <change>',
      'an update: a template, KEY=VALUE pairs, or both, with commas; repeatable',
      collectUpdate,
    )
    .option(
      '--before <template[,KEY=VALUE]>',
      'deploy this first, for the exports, parameters or secrets that the account would hold; repeatable',
      collectBefore,
    )
    .option('--faults', 'also play duplicate delivery, a cancelled Create, a rolled-back update and a crash')
    .option('--strict', 'exit with 1 if any custom resource was a stand-in')
    .option('--attribute <Resource.Name=VALUE>', "set a stand-in's attribute, or its Ref; repeatable", keyValue)
    .option('--script <file>', 'attributes, failures and signals for resources; see docs/reference/rehearsal.md')
    .option('--stack <name>', "the stack's name, or which stack of a cdk.out to play")
    .option('--json', 'print the result as JSON');
  withExamples(withAccountOptions(command), [
    'stackhand rehearse template.yaml -p Stage=test',
    'stackhand rehearse template.yaml --update Size=2 --update v2.yaml,Size=3',
    'stackhand rehearse template.yaml --python --moto --stub-missing',
    'stackhand rehearse template.yaml --faults',
    'stackhand rehearse cdk.out --stack Api --attribute Database.Endpoint.Address=db.test',
  ]).action((template: string | undefined, flags: Flags) =>
    template === undefined ? run(...reclaimTemplate(flags)) : run(template, flags),
  );
}

async function readScenarioOptions(template: string, flags: Flags): Promise<ScenarioOptions> {
  const { parameters } = await readParameters(flags.parameters, flags.parameter);
  const synthesised = isAssembly(template) ? (await listStacksToDeploy(template, flags.stack)).at(-1) : undefined;
  return {
    rehearseOptions: toRehearseOptions({ region: synthesised?.region, account: synthesised?.account, ...flags }),
    template,
    before: flags.before ?? [],
    stackName: flags.stack,
    parameters,
    scripts: await readScripts(flags.script, flags.attribute ?? {}),
  };
}

function showLifecycle(
  scenarioOptions: ScenarioOptions,
  flags: Flags,
): Promise<PlayedLifecycle & { notices: readonly Notice[] }> {
  return withScenario(scenarioOptions, async (scenario) => {
    if (scenario.parts.size > 0) note(`Stackhand's own stacks in this rehearsal: ${[...scenario.parts].join(', ')}.`);
    if (scenario.parts.has('resources') && !findConfigFile(flags)) note(OPEN_GRANT_NOTE);
    for (const notice of scenario.rehearsal.notices) showNotice(notice);
    scenario.rehearsal.onNotice(showNotice);
    if (flags.logs) scenario.rehearsal.onLog(showLog);
    const lifecycle = await playLifecycle(
      scenario,
      scenarioOptions,
      flags.update ?? [],
      createLifecyclePrinter(scenario, flags),
    );
    // After a failure, an unmatched script may be for a resource that the deployment never reached.
    const unmatched = lifecycle.operations.every(({ succeeded }) => succeeded)
      ? scenario.emulator.engine.unmatchedScripts()
      : [];
    for (const target of new Set(unmatched))
      scenario.emulator.cloud.notice({
        kind: 'unsupported',
        message: `No resource matches ${target}, so what was set for it had no effect`,
      });
    return { ...lifecycle, notices: scenario.rehearsal.notices };
  });
}

async function playFaults(scenarioOptions: ScenarioOptions): Promise<FaultResult[]> {
  const results: FaultResult[] = [];
  for await (const result of runFaultScenarios(scenarioOptions)) {
    if (result.resource && !isUnchecked(result)) note(`Tried a fault on ${safeLine(result.resource)}: ${result.fault}`);
    results.push(result);
  }
  return results;
}

async function run(template: string, flags: Flags): Promise<void> {
  exitOnInterrupt();
  const scenarioOptions = await readScenarioOptions(template, flags);
  const lifecycle = await showLifecycle(scenarioOptions, flags);
  if (!flags.json) showSummary(lifecycle, flags);

  const created = lifecycle.operations.every(({ operation, succeeded }) => succeeded || operation !== 'create');
  if (flags.faults && !created) note('No faults were played, because the stack cannot be created even without them.');
  const faults = flags.faults && created ? await playFaults(scenarioOptions) : undefined;
  if (faults && !flags.json) showFaultResults(faults);

  const notRun = flags.strict ? lifecycle.standIns.filter(({ type }) => isCustomResource(type)) : [];
  if (notRun.length > 0)
    note(`--strict: no provider ran for ${safeLine(notRun.map(({ path }) => path.slice(1).join('/')).join(', '))}.`);
  const failed =
    lifecycle.operations.some(({ succeeded }) => !succeeded) ||
    Boolean(lifecycle.leaked?.length) ||
    notRun.length > 0 ||
    faults?.some(({ findings }) => findings.some(isDefect));
  // Faults that could not be played have neither passed nor failed.
  const passed = !failed && (faults?.some(isUnchecked) ? null : true);
  if (flags.json) print(safeJson({ passed, ...lifecycle, faults }));
  if (failed) process.exitCode = 1;
}
