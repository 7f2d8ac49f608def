// Runs only in the query thread, whose globals are its own.
import jsonata from 'jsonata';

export interface Question {
  expression: string;
  /** As JSON. */
  input: string;
}

export interface Answer {
  /** As JSON. */
  result?: string;
  error?: string;
}

const MAX_CHARACTERS = 1024 * 1024;
const LIMITS = { stack: 500, sequence: 100_000 };

function refuseChance(what: string): never {
  throw new Error(`${what} is not available, because a query must be deterministic`);
}

/** Makes sure that the same template always expands to the same result, on any machine. */
export function removeChance(): void {
  Math.random = () => refuseChance('chance ($random, $shuffle)');
  const { parse } = Date;
  // A time without a zone would be read in the machine's.
  Date.parse = (text) => parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);
}

const NO_CLOCK = new Proxy({}, { get: () => refuseChance('the clock ($now, $millis, a date without its year)') });

function checkSize(characters: number): void {
  if (characters > MAX_CHARACTERS) throw new Error('a value is too large: it passes the size limit of 1 MiB');
}

export async function answer({ expression, input }: Question): Promise<Answer> {
  try {
    const compiled = jsonata(expression, LIMITS);
    const hook = (name: string, callback: (...args: never[]) => void): void => {
      compiled.assign(Symbol.for(`jsonata.__evaluate_${name}`) as unknown as string, callback);
    };
    hook('entry', (_node: unknown, _input: unknown, frame: { timestamp: unknown }) => {
      frame.timestamp = NO_CLOCK;
    });
    hook('exit', (_node: unknown, _input: unknown, _frame: unknown, value: unknown) => {
      if (typeof value === 'string') checkSize(value.length);
    });
    return { result: toJson(await compiled.evaluate(JSON.parse(input) ?? undefined)) };
  } catch (thrown) {
    // JSONata throws plain objects.
    const { message, position } = thrown as { message?: string; position?: number };
    return { error: `${String(message).slice(0, 300)}${position === undefined ? '' : ` (at character ${position})`}` };
  }
}

/** Counts as it goes, because a small value that repeats its parts can spell a huge text. */
function toJson(result: unknown): string | undefined {
  let characters = 0;
  return JSON.stringify(result, function (this: unknown, key, value) {
    if (typeof value === 'function' || value?._jsonata_lambda || value?._jsonata_function) {
      throw new Error('the result holds a function');
    }
    if (typeof value === 'number' && !Number.isFinite(value))
      throw new Error('the result holds a number that is not finite');
    characters += (Array.isArray(this) ? 0 : key.length) + (typeof value === 'string' ? value.length : 0) + 2;
    checkSize(characters);
    return value;
  });
}
