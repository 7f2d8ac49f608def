import { InputError } from './errors.ts';
import { didYouMean } from './suggest.ts';

/** `owner` names what was given the options, such as `rehearse()`. */
export function refuseUnknownOptions(options: object, known: string[], owner: string): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new InputError(`${owner} has no option ${unknown}${didYouMean(unknown, known)}`);
}
