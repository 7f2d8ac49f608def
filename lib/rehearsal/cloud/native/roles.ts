import { randomText } from '../core/values.ts';
import { arnOf, nameIn } from '../core/world.ts';
import { toPolicy } from '../iam/documents.ts';
import { liveRole, type Role } from '../iam/identities.ts';
import type { Services } from '../services.ts';
import type { NativeType } from '../types.ts';
import { defineLink, defineNative, generatedName } from './define.ts';

interface InlinePolicy {
  PolicyName: string;
  PolicyDocument: unknown;
}

interface RoleProperties {
  RoleName?: string;
  Path?: string;
  AssumeRolePolicyDocument: unknown;
  Policies?: InlinePolicy[];
  ManagedPolicyArns?: string[];
  PermissionsBoundary?: string;
}

export function roleType({ world, identities }: Services): NativeType {
  return defineNative<RoleProperties>({
    required: ['AssumeRolePolicyDocument'],
    name: ({ RoleName }, context) => RoleName ?? generatedName(context, 64),
    taken: (name) => liveRole(identities, name) !== undefined,
    apply(name, { Path = '/', Policies = [], ManagedPolicyArns = [], ...properties }, { old }) {
      if (!/^[\w+=,.@-]{1,64}$/.test(name))
        throw new Error(`A role's name has 1 to 64 letters, digits or _+=,.@-: ${name}`);
      const trust = toPolicy(properties.AssumeRolePolicyDocument, 'resource');
      const documents = Policies.map(
        ({ PolicyName, PolicyDocument }) => [PolicyName, toPolicy(PolicyDocument, 'identity')] as const,
      );
      const notArn = ManagedPolicyArns.find((arn) => !String(arn).startsWith('arn:'));
      if (notArn !== undefined) throw new Error(`ARN ${notArn} is not valid.`);

      // What other resources have attached stays.
      const before = liveRole(identities, name);
      const inline = [...(before?.inline ?? [])].filter(
        ([key]) => !old?.Policies?.some(({ PolicyName }) => PolicyName === key),
      );
      const attached = [...(before?.attached ?? [])].filter((arn) => !old?.ManagedPolicyArns?.includes(arn));
      const role: Role = {
        arn: arnOf(world, 'iam', `role${Path}${name}`),
        trust,
        inline: new Map([...inline, ...documents]),
        attached: new Set([...attached, ...ManagedPolicyArns]),
        boundary: properties.PermissionsBoundary,
      };
      identities.roles.set(name, role);
      return old ? undefined : { attributes: { Arn: role.arn, RoleId: `AROA${randomText(17)}` } };
    },
    remove: (name) => Object.assign(identities.roles.get(name) ?? {}, { deleted: true }),
    read: (name) => liveRole(identities, name) && {},
  });
}

/** `AWS::IAM::Policy` and `AWS::IAM::RolePolicy`. Users, groups, and roles from outside the rehearsal are passed over. */
export function inlinePolicyType({ identities }: Services): NativeType {
  return defineLink<InlinePolicy & { Roles?: string[]; RoleName?: string }>({
    required: ['PolicyName', 'PolicyDocument'],
    connect({ PolicyName, PolicyDocument, RoleName, Roles = RoleName ? [RoleName] : [] }, id) {
      const document = toPolicy(PolicyDocument, 'identity');
      const holders = (): Role['inline'][] => Roles.flatMap((name) => liveRole(identities, name)?.inline ?? []);
      for (const inline of holders()) inline.set(PolicyName, document);
      return {
        attributes: { Id: id },
        undo: () => holders().map((inline) => inline.get(PolicyName) === document && inline.delete(PolicyName)),
      };
    },
  });
}

export function managedPolicyType({ world, identities }: Services): NativeType {
  const attachments = (roles: string[] = []): Set<string>[] =>
    roles.flatMap((name) => liveRole(identities, name)?.attached ?? []);
  return defineNative<{ ManagedPolicyName?: string; Path?: string; PolicyDocument: unknown; Roles?: string[] }>({
    required: ['PolicyDocument'],
    name: ({ ManagedPolicyName, Path = '/' }, context) =>
      arnOf(world, 'iam', `policy${Path}${ManagedPolicyName ?? generatedName(context, 128)}`),
    taken: (arn) => identities.policies.has(arn),
    apply(arn, { PolicyDocument, Roles }, { old }) {
      identities.policies.set(arn, toPolicy(PolicyDocument, 'identity'));
      for (const attached of attachments(old?.Roles)) attached.delete(arn);
      for (const attached of attachments(Roles)) attached.add(arn);
      return { attributes: { PolicyArn: arn, PolicyId: nameIn(arn), DefaultVersionId: 'v1' } };
    },
    remove(arn) {
      identities.policies.delete(arn);
      for (const { attached } of identities.roles.values()) attached.delete(arn);
    },
  });
}
