export { type Installed, type InstallOptions, install } from './platform/install.ts';
export { type Removed, type RemoveOptions, remove } from './platform/remove.ts';
export type { Progress } from './session.ts';
