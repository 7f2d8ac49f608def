/**
 * The base of every error that Stackhand defines. Tell errors apart by `code`: a message may be reworded, and
 * `instanceof` fails between two bundled copies of the library.
 *
 * @example
 * try {
 *   await expand(template);
 * } catch (error) {
 *   if (error instanceof StackhandError) console.error(error.code, error.message);
 * }
 */
export abstract class StackhandError extends Error {
  /** The kind of error, in PascalCase as AWS writes its error codes. It stays the same between releases. */
  abstract readonly code: string;
}

/** A type refuses its properties for a cause that its schema cannot express. Thrown by `replaceOn`, it fails a plan. */
export class InvalidPropertiesError extends StackhandError {
  readonly code = 'InvalidProperties';
}
