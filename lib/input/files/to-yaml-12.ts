// CloudFormation reads YAML 1.1, and js-yaml tokenizes the stricter 1.2. Templates often rely on the difference:
// `!Join [-, …]`, or a closing bracket or quote that is indented no further than its key.
// The `yaml` package refuses these forms too, so they are rewritten before js-yaml sees them.
// https://docs.aws.amazon.com/AWSCloudFormation/latest/UserGuide/template-formats.html

const QUOTED = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"|'[^']*(?:''[^']*)*'`;
const KEY = String.raw`(?:"[^"\n]*" *|'[^'\n]*' *|[^\s"'[{#|>!&](?:[^\n:#]|:(?=\S)|(?<=\S)#)*):(?=\s|$)`;

/** What a line holds before its value: indentation, dashes, a key, a tag and an anchor. */
const LEAD = new RegExp(String.raw`( *)((?:-(?=\s) *)*)(${KEY})?[ \t]*(?:[!&]\S*[ \t]*)*`, 'y');
const PLAIN = String.raw`(?:[^\s,[\]{}:]|:(?![\s,[\]{}])|\s+(?=[^\s#]))+`;
const FLOW_TOKEN = new RegExp(String.raw`\s+|#.*|${QUOTED}|[[\]{},:]|[!&][^\s,[\]{}]*|(${PLAIN})`, 'y');
const REST_OF_LINE = /[ \t]*(?:#.*)?$/my;

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

/**
 * Rewrites YAML 1.1 as YAML 1.2 of the same length, by putting each flow collection and quoted scalar on one line. The
 * result is only for finding the offsets of tokens: values must still be read from `text`.
 */
export function toYaml12(text: string): string {
  let converted = '';
  let parent = -1;
  let inScalar = false;
  while (converted.length < text.length) {
    const [lead = '', indentation = '', dashes = '', key] = matchAt(LEAD, text, converted.length) ?? [];
    const start = converted.length + lead.length;
    const first = text[start] ?? '\n';
    const isBlank = first === '\n' && lead.trim() === '';
    inScalar &&= isBlank || indentation.length > parent;
    if (!inScalar) {
      if (key) parent = indentation.length + dashes.length;
      else if (dashes) parent = indentation.length + dashes.lastIndexOf('-');
      inScalar = !'[{"\'#\n'.includes(first) && !text.startsWith('---', converted.length) && first !== '%';
      const flow = '[{"\''.includes(first) ? joinFlowLines(text, start) : '';
      // A bracket or quote was left open. The rest stays as it is, so that the tokenizer reports the position.
      if (flow === undefined) return converted + text.slice(converted.length);
      converted += lead + flow;
    }
    converted += text.slice(converted.length, text.indexOf('\n', converted.length) + 1 || text.length);
  }
  return converted;
}

/** The flow node at `start` and the rest of its last line, without line breaks or comments. */
function joinFlowLines(text: string, start: number): string | undefined {
  let line = '';
  let depth = 0;
  let afterPlain = false;
  do {
    const [token, plain] = matchAt(FLOW_TOKEN, text, start + line.length) ?? [];
    if (token === undefined || (plain && (afterPlain || /^["']/.test(plain)))) return undefined;
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    if (!/^[\s#]/.test(token)) afterPlain = plain !== undefined;
    if (token.startsWith('#')) line += ' '.repeat(token.length);
    else line += token.replaceAll('\n', ' ').replace(/^-$/, '_');
  } while (depth > 0);
  const rest = matchAt(REST_OF_LINE, text, start + line.length)?.[0];
  return rest === undefined ? undefined : line + ' '.repeat(rest.length);
}
