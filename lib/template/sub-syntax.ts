/**
 * Cuts the string of a `Fn::Sub` into text and variables, in turn: even members are text, with `${!` unescaped,
 * and odd ones are names. The last is always text.
 */
export function subPieces(source: string): string[] {
  const pieces: string[] = [];
  let text = '';
  let from = 0;
  for (let open = source.indexOf('${'); open >= 0; open = source.indexOf('${', from)) {
    if (source[open + 2] === '!') {
      text += source.slice(from, open + 2);
      from = open + 3;
      continue;
    }
    const close = source.indexOf('}', open);
    if (close < 0) break;
    pieces.push(text + source.slice(from, open), source.slice(open + 2, close).trim());
    text = '';
    from = close + 1;
  }
  pieces.push(text + source.slice(from));
  return pieces;
}

/** Text that `Fn::Sub` gives back as it is. */
export function escapeForSub(text: string): string {
  return text.replaceAll('${', '${!');
}
