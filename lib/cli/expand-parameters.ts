import type { GivenParameters } from '../input/files/index.ts';
import { didYouMean, InputError, own, withDecimalsAsText } from '../input/index.ts';
import {
  isFetchedType,
  isListType,
  isNoEcho,
  isPlaceholder,
  numberIn,
  type Parameter,
  type Template,
} from '../template/index.ts';
import { warn } from './terminal.ts';

/** The values to expand with, checked as CloudFormation would before it calls a macro. */
export function checkParameters(
  template: Template,
  { parameters, usePrevious, fromFlags }: GivenParameters,
): Record<string, string> {
  const previous = usePrevious.find((name) => isFolded(own(template.Parameters, name)));
  if (previous !== undefined) {
    throw new InputError(`${previous} has UsePreviousValue, and there is no stack to ask; pass it with -p`);
  }
  const values = Object.entries(parameters).filter(([name, value]) => {
    const parameter = own(template.Parameters, name);
    if (!parameter) {
      const hint = didYouMean(name, Object.keys(template.Parameters ?? {}));
      throw new InputError(`the template has no parameter ${name}${hint}`);
    }
    checkValue(name, value, parameter);
    if (!isFetchedType(parameter)) return true;
    // For an SSM-typed parameter, a user gives CloudFormation the parameter's name, but the macro receives its value.
    // See docs/assumptions.md#the-macro.
    const isName = !fromFlags.includes(name) || /^(\/|arn:[\w-]+:ssm:)/.test(value);
    if (isName) warn(`${name} is given the name of an SSM parameter, so it stays symbolic; -p can give its value`);
    return !isName;
  });
  return Object.fromEntries(values);
}

function isFolded(parameter: Parameter | undefined): boolean {
  return parameter !== undefined && !isNoEcho(parameter) && !isFetchedType(parameter);
}

/** Checks a value against its type and `AllowedValues`. No message quotes the value, which may be a secret. */
function checkValue(name: string, value: string, parameter: Parameter): void {
  if (!isFolded(parameter) || isPlaceholder(value)) return;
  const elements = isListType(parameter) ? value.split(',').map((element) => element.trim()) : [value];
  const isNumeric = /^(List<)?Number/.test(parameter.Type);
  if (isNumeric && elements.some((element) => numberIn(element) === undefined)) {
    throw new InputError(`parameter ${name} must be ${elements.length > 1 ? 'a list of numbers' : 'a number'}`);
  }
  const allowed = withDecimalsAsText(parameter).AllowedValues;
  const isAllowed = (text: string): boolean =>
    !Array.isArray(allowed) ||
    allowed.some((choice) => (isNumeric ? Number(choice) === Number(text) : String(choice) === text));
  if (!isAllowed(value) && !elements.every(isAllowed)) {
    throw new InputError(`parameter ${name} must be one of: ${allowed?.join(', ')}`);
  }
}
