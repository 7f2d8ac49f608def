/** An environment variable that the function's template always sets. */
export function requiredSetting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the environment variable ${name} is not set`);
  return value;
}
