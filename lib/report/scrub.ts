export const MASK = '****';

const URL_IN_TEXT = /\b([a-z][a-z0-9+]{1,15}:\/\/)([^\s"<>/?]*)([^\s"<>?]*)(\?[^\s"<>]*)?/gi;

// A webhook's or a function URL's secret is in its path.
const SECRET_PATH_HOST = /^hooks\.slack(?:-gov)?\.com$|\.webhook\.office\.com$|\.lambda-url\./i;

const CLOSING_PUNCTUATION = /['),.;\]]{0,4}$/;

/** Takes out of every URL in `text` what may be secret: the query, a password, a webhook's path. */
export function scrubUrls(text: string): string {
  return text.replace(URL_IN_TEXT, (url, scheme: string, authority: string, path: string, query?: string) => {
    const host = authority.slice(authority.lastIndexOf('@') + 1);
    const user = host === authority ? '' : `${MASK}@`;
    const hidesPath = SECRET_PATH_HOST.test(host) && path.length > 1;
    const after = hidesPath || query ? CLOSING_PUNCTUATION.exec(url)?.[0] : '';
    return `${scheme}${user}${host}${hidesPath ? `/${MASK}` : path}${after}`;
  });
}

/** At most `limit` UTF-16 units, ending in an ellipsis if it was longer. No character is cut in half. */
export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
