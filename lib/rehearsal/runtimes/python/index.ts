// Lambda's Python runtimes, played by the user's Python. child/ is the code inside a function's process.

import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { decodeText } from '../../../input/files/index.ts';
import { packagePath } from '../../../platform/index.ts';
import {
  type CodeFile,
  createRetiredRuntimeError,
  createUnknownRuntimeError,
  type LambdaRuntime,
  type RuntimeDefinition,
  writeCodeFiles,
} from '../runtime.ts';
import { findPython, type PythonInterpreter, quoteForShell } from './interpreter.ts';

const FAMILY = 'python';

const OLDEST_ACCEPTED_MINOR_VERSION = 8;
const FOLDER = packagePath('dist/lib/rehearsal/runtimes/python');
/** The first line of a script that names Lambda's own Python, as the AWS CLI in the CDK's layer does. */
const LAMBDA_SHEBANG = /^#!\s*\/var\/lang\/bin\/python[\d.]*/;

/** The argument of child/main.py. */
interface PythonProcessSettings extends Pick<PythonInterpreter, 'siteFolders' | 'installCommand'> {
  /** Whether the deployed function will have packages that are not here. The user's installed ones then stand in. */
  lacksPackages: boolean;
  /** Quoted for a shell. */
  requirements: string[];
}

function readCfnResponse(): CodeFile {
  return ['cfnresponse.py', readFileSync(join(FOLDER, 'cfnresponse.py'))];
}

/** The packages that `sam build` would install from a `requirements.txt`, without options, markers and comments. */
function listRequirements(files: CodeFile[]): string[] {
  return files
    .filter(([path]) => basename(path) === 'requirements.txt' && path.split(/[\\/]/).length <= 2)
    .flatMap(
      ([, content]) =>
        decodeText(Buffer.from(content), 'requirements.txt').match(/^[a-z\d][\w.,=<>~!*[\]-]*(?=[\s;#]|$)/gim) ?? [],
    );
}

function replaceShebang([path, content]: CodeFile, executable: string): CodeFile {
  const [shebang] = LAMBDA_SHEBANG.exec(Buffer.from(content.slice(0, 64)).toString('latin1')) ?? [];
  if (!shebang) return [path, content];
  return [path, Buffer.concat([Buffer.from(`#!${executable}`), Buffer.from(content.slice(shebang.length))])];
}

function createRuntime({ executable, siteFolders, installCommand }: PythonInterpreter): LambdaRuntime {
  return {
    family: FAMILY,
    baseMemoryMb: 35,
    outOfMemoryText: 'MemoryError',
    earlyExitError: { errorType: 'Runtime.ExitError', errorMessage: 'Runtime exited without providing a reason' },

    validateIdentifier(identifier) {
      const [, major, minor] = /^python(\d)\.(\d+)$/.exec(identifier) ?? [];
      if (major === '3' && Number(minor) >= OLDEST_ACCEPTED_MINOR_VERSION) return;
      throw major
        ? createRetiredRuntimeError(identifier)
        : createUnknownRuntimeError(identifier, 'Python', 'python3.13');
    },

    packageInlineCode: (source) => [['index.py', source], readCfnResponse()],

    install(folder, code, layers) {
      const taskFolder = join(folder, 'var', 'task');
      const prepare = (files: CodeFile[]): CodeFile[] => files.map((file) => replaceShebang(file, executable));
      const requirements = listRequirements([...code, ...layers]);
      const supplied = requirements.some((name) => /^cfnresponse\b/.test(name)) ? [readCfnResponse()] : [];
      writeCodeFiles(taskFolder, [...supplied, ...prepare(code)]);
      writeCodeFiles(join(folder, 'opt'), prepare(layers));
      writeCodeFiles(folder, [['requirements.json', JSON.stringify(requirements)]]);
      return taskFolder;
    },

    // -S leaves out site-packages, and -B keeps Python from writing into Stackhand's own folder.
    buildCommand({ codeFolder, lacksLayers }) {
      const requirements: string[] = JSON.parse(readFileSync(join(codeFolder, '../../requirements.json'), 'utf8'));
      const settings: PythonProcessSettings = {
        siteFolders,
        installCommand,
        lacksPackages: lacksLayers || requirements.length > 0,
        requirements: requirements.map(quoteForShell),
      };
      return {
        executable,
        args: ['-S', '-B', '-X', 'utf8', join(FOLDER, 'child', 'main.py'), JSON.stringify(settings)],
      };
    },
  };
}

export const pythonRuntime: RuntimeDefinition = {
  family: FAMILY,
  language: 'Python',
  flag: '--python',
  load: ({ python }) => (python ? createRuntime(findPython(python)) : undefined),
};
