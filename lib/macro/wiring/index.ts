// The macro's step for `Metadata: { Stackhand: { Provider: true } }` and `{ Rescue: true }`. See docs/wiring.md.
import type { Template } from '../../template/index.ts';
import { findRoutes, makeCallersWait } from './callers.ts';
import { addPollQueue, configureFunction } from './framework.ts';
import { takeMarkedFunctions } from './marked-functions.ts';
import { connectRescue } from './rescue.ts';
import { addRolePolicy, type WiringContext } from './role-policy.ts';
import { type EditorOptions, TemplateEditor } from './template-editor.ts';

/** Connects each marked function of an expanded template to the core part. It changes `template` in place. */
export function wireProviders(template: Template, options: EditorOptions & Omit<WiringContext, 'editor'>): void {
  const editor = new TemplateEditor(template, options);
  const context: WiringContext = { ...options, editor };
  for (const marked of takeMarkedFunctions(editor)) {
    const { id, kind, roleHasStatements } = marked;
    const routes = findRoutes(editor, marked);
    if (kind === 'Provider') configureFunction(context, marked, routes);
    const policies = roleHasStatements ? [] : [addRolePolicy(context, marked, `${id}StackhandPolicy`, kind)];
    const configs = connectRescue(context, marked, routes, policies);
    const pollSources = kind === 'Provider' ? [addPollQueue(context, marked, routes, policies)] : [];
    makeCallersWait(editor, marked, routes.callers, [...policies, ...configs, ...pollSources, ...routes.carriers]);
  }
}
