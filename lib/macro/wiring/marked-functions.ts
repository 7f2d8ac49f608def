// Finds the functions whose `Metadata.Stackhand` asks for wiring.
import {
  closest,
  copySpellings,
  didYouMean,
  isObject,
  type JsonObject,
  type Path,
  withLocation,
} from '../../input/index.ts';
import type { WiringKind } from '../../platform/index.ts';
import { locateInTemplate, type Resource, type Template } from '../../template/index.ts';
import { isFunctionType, samInvokeConfigIdOf, type TemplateEditor } from './template-editor.ts';

export interface MarkedFunction {
  id: string;
  resource: Resource;
  kind: WiringKind;
  /** The user has put the statements on the role, so the macro adds no policy. */
  roleHasStatements: boolean;
}

const WIRING_KEYS = ['Provider', 'Rescue', 'RoleHasStatements'];
const KNOWN_KEYS = [...WIRING_KEYS, 'IgnoreDrift'];

/**
 * Returns the marked functions and removes their marks, so that an expanded template can pass through the macro again
 * without being wired twice.
 */
export function takeMarkedFunctions(editor: TemplateEditor): MarkedFunction[] {
  return Object.entries(editor.resources).flatMap(([id, resource]): MarkedFunction[] => {
    if (!isObject(resource?.Metadata)) return [];
    const path = ['Resources', id, 'Metadata'];
    const marks = readMarks(editor, resource.Metadata, path);
    if (!WIRING_KEYS.some((key) => key in marks)) return [];
    const [provider, rescue, roleHasStatements] = WIRING_KEYS.map((key) => {
      if (marks[key] === undefined) return undefined;
      if (typeof marks[key] !== 'object' && /^(true|false)$/.test(String(marks[key])))
        return String(marks[key]) === 'true';
      return editor.refuse([...path, 'Stackhand', key], `${key} must be true or false, and known when the macro runs`);
    });
    removeMarks(resource);
    if (!provider && !rescue) return [];
    // SAM, if it ran first, has copied the function's Metadata to the config that it generated.
    if (
      resource.Type === 'AWS::Lambda::EventInvokeConfig' &&
      id === samInvokeConfigIdOf(String(editor.referencedNames(resource.Properties?.FunctionName)[0]))
    )
      return [];
    const kind = provider ? 'Provider' : 'Rescue';
    if (!isFunctionType(resource.Type)) {
      const reason = `${kind} belongs on the provider's AWS::Lambda::Function or AWS::Serverless::Function`;
      editor.refuse([...path, 'Stackhand', kind], `${reason}, and this is ${resource.Type}`);
    }
    if (rescue === false) editor.refuse([...path, 'Stackhand', 'Rescue'], 'Provider includes rescue: remove this key');
    return [{ id, resource, kind, roleHasStatements: roleHasStatements ?? false }];
  });
}

/** A misspelt mark is refused, because the stack would deploy and the provider would be left unprotected. */
function readMarks(editor: TemplateEditor, metadata: JsonObject, path: Path): JsonObject {
  for (const [key, value] of Object.entries(metadata)) {
    const holdsMark = isObject(value) && WIRING_KEYS.some((mark) => mark in value);
    if (holdsMark && key !== 'Stackhand' && closest(key, ['Stackhand']))
      editor.refuse([...path, key], `the macro does not read ${key} (did you mean Stackhand?)`);
  }
  const marks = metadata.Stackhand;
  if (typeof marks === 'string' && WIRING_KEYS.includes(marks))
    editor.refuse([...path, 'Stackhand'], `Stackhand must be a map: write Stackhand: { ${marks}: true }`);
  if (!isObject(marks)) return {};
  for (const key of Object.keys(marks).filter((each) => !KNOWN_KEYS.includes(each))) {
    const message = `Stackhand has no key ${key}${didYouMean(key, KNOWN_KEYS) || ` (there are: ${KNOWN_KEYS.join(', ')})`}`;
    const hidesMark = key === 'Fn::If' && /"(Provider|Rescue)":/.test(JSON.stringify(marks[key]));
    if (hidesMark) editor.refuse([...path, 'Stackhand'], 'the condition must be known when the macro runs');
    if (WIRING_KEYS.includes(closest(key, KNOWN_KEYS) ?? '')) editor.refuse([...path, 'Stackhand', key], message);
    if (key !== 'Fn::If') editor.warn([...path, 'Stackhand', key], message);
  }
  return marks;
}

function removeMarks(resource: Resource): void {
  const { Stackhand, ...others } = resource.Metadata ?? {};
  const kept = Object.entries(Stackhand as JsonObject).filter(([key]) => !WIRING_KEYS.includes(key));
  const metadata = kept.length > 0 ? { ...others, Stackhand: Object.fromEntries(kept) } : others;
  if (Object.keys(metadata).length > 0) resource.Metadata = copySpellings(metadata, resource.Metadata);
  else delete resource.Metadata;
}

/**
 * CloudFormation ignores `Metadata`, so without the macro a marked function deploys with no wiring and no error.
 * https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/aws-attribute-metadata.html
 */
export function warnOfIgnoredMarks(template: Template, onWarning: ((message: string) => void) | undefined): void {
  const transforms = [template.Transform ?? []].flat().map((each) => String(isObject(each) ? each.Name : each));
  if (transforms.some((name) => name.startsWith('Stackhand'))) return;
  for (const [id, resource] of Object.entries(template.Resources)) {
    const marks = resource?.Metadata?.Stackhand;
    const kind = ['Provider', 'Rescue'].find((key) => isObject(marks) && marks[key] === true);
    if (!kind) continue;
    const location = locateInTemplate(template, ['Resources', id, 'Metadata', 'Stackhand', kind]);
    onWarning?.(withLocation(location, `${kind} has no effect until Stackhand is in this template's Transform`));
  }
}
