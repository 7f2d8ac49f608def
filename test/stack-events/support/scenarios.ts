import { STACK, USER } from './account.ts';

// Each writes one operation into a stack's history, and returns what its report must say.
// `mark` makes the reasons of one deployment unlike those of any other.

const summary = (verb, ...ids) => `The following resource(s) failed to ${verb}: [${ids.join(', ')}]. `;
const embedded = (child, verb, why) => `Embedded stack ${child.id} was not successfully ${verb}: ${why}`;
const REPLACING = 'Requested update requires the creation of a new physical resource; hence creating one.';

function finish(stack) {
  stack.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
  stack.status('UPDATE_COMPLETE');
}

function rollBack(stack, reason, undo = () => {}) {
  stack.status('UPDATE_ROLLBACK_IN_PROGRESS', reason);
  undo();
  stack.status('UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS');
  stack.status('UPDATE_ROLLBACK_COMPLETE');
}

const change = (action, path, resourceType = 'AWS::SQS::Queue') => ({ action, path, resourceType });
const succeeded = { outcome: 'succeeded', severity: 'info', otherFailures: [], warnings: [], remedies: [] };
const failed = { outcome: 'failed', severity: 'error', otherFailures: [] };
const rolledBack = { ...failed, operation: 'update', status: 'UPDATE_ROLLBACK_COMPLETE', remedies: [] };

export const creations = {
  'a create with a transform': (stack) => {
    stack.status('REVIEW_IN_PROGRESS', USER);
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.status('CREATE_IN_PROGRESS', 'Transformation succeeded');
    stack.done('Jobs', 'CREATE');
    stack.status('CREATE_IN_PROGRESS', 'Eventual consistency check initiated');
    stack.status('CREATE_COMPLETE');
    return { ...succeeded, operation: 'create', durationSeconds: 6, changes: [change('added', 'Jobs')] };
  },

  'a create that rolls back': (stack, mark) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.done('Jobs', 'CREATE');
    stack.row('Worker', 'CREATE_FAILED', `No such role ${mark}`);
    stack.row('Archive', 'CREATE_FAILED', 'Resource creation cancelled');
    stack.status('ROLLBACK_IN_PROGRESS', `${summary('create', 'Archive', 'Worker')}Rollback requested by user.`);
    stack.done('Jobs', 'DELETE');
    stack.status('ROLLBACK_COMPLETE');
    return {
      ...failed,
      operation: 'create',
      cause: { kind: 'resource', path: 'Worker', reason: `No such role ${mark}` },
      changes: [change('added', 'Jobs')],
      remedies: [{ command: `aws cloudformation delete-stack --region eu-north-1 --stack-name ${stack.id}` }],
    };
  },

  'a create whose rollback fails': (stack, mark) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.done('Files', 'CREATE');
    stack.row('Worker', 'CREATE_FAILED', `No such role ${mark}`);
    stack.status('ROLLBACK_IN_PROGRESS', `${summary('create', 'Worker')}Rollback requested by user.`);
    stack.row('Files', 'DELETE_FAILED', 'The bucket is not empty');
    stack.status('ROLLBACK_FAILED', summary('delete', 'Files'));
    return {
      ...failed,
      cause: { path: 'Worker', reason: `No such role ${mark}` },
      rollbackCause: { path: 'Files', reason: 'The bucket is not empty' },
    };
  },

  'a create that deletes its stack on failure': (stack, mark) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.done('Jobs', 'CREATE');
    stack.row('Worker', 'CREATE_FAILED', `Quota ${mark}`);
    stack.status('DELETE_IN_PROGRESS', `${summary('create', 'Worker')}Delete requested by user.`);
    stack.done('Jobs', 'DELETE');
    stack.status('DELETE_COMPLETE');
    return {
      ...failed,
      operation: 'create',
      status: 'DELETE_COMPLETE',
      cause: { path: 'Worker', reason: `Quota ${mark}` },
      changes: [change('added', 'Jobs')],
    };
  },

  'a create that times out': (stack) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.row('Service', 'CREATE_IN_PROGRESS');
    stack.row('Service', 'CREATE_FAILED', 'Resource creation cancelled');
    stack.status(
      'ROLLBACK_IN_PROGRESS',
      'Stack creation time exceeded the specified timeout. Rollback requested by user.',
    );
    stack.status('ROLLBACK_COMPLETE');
    return {
      ...failed,
      cause: { kind: 'timeout', reason: 'Stack creation time exceeded the specified timeout' },
      warnings: ['Still in progress at that moment: Service'],
    };
  },

  'a create with rollback disabled': (stack, mark) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.row('Jobs', 'CREATE_FAILED', `First ${mark}`);
    stack.row('Mail', 'CREATE_FAILED', `Second ${mark}`);
    stack.status('CREATE_FAILED', summary('create', 'Jobs', 'Mail'));
    return { ...failed, cause: { reason: `First ${mark}` }, otherFailures: [{ reason: `Second ${mark}` }] };
  },

  'a missing export whose name speaks of an alarm': (stack, mark) => {
    stack.status('CREATE_IN_PROGRESS', USER);
    stack.status('ROLLBACK_IN_PROGRESS', `No export named alarm-${mark} found. Rollback requested by user.`);
    stack.status('ROLLBACK_COMPLETE');
    return { ...failed, cause: { kind: 'stack', reason: `No export named alarm-${mark} found` } };
  },
};

export const updates = {
  'an update of every sort': (stack) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.done('New', 'CREATE');
    stack.done('Jobs', 'UPDATE');
    stack.row('Table', 'UPDATE_IN_PROGRESS', REPLACING);
    stack.row('Table', 'UPDATE_COMPLETE', undefined, { PhysicalResourceId: 'table-2' });
    stack.row('Seed', 'UPDATE_IN_PROGRESS');
    stack.row('Seed', 'UPDATE_COMPLETE', undefined, { PhysicalResourceId: 'seed-2' });
    stack.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
    for (const id of ['Table', 'Seed', 'Old']) stack.done(id, 'DELETE');
    stack.row('Kept', 'DELETE_SKIPPED');
    stack.status('UPDATE_COMPLETE');
    const changes = {
      New: 'added',
      Jobs: 'changed',
      Table: 'replaced',
      Seed: 'replaced',
      Old: 'removed',
      Kept: 'retained',
    };
    return {
      ...succeeded,
      operation: 'update',
      changes: Object.entries(changes).map(([path, action]) => change(action, path)),
    };
  },

  'an update of more than a page of events': (stack) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    const ids = Array.from({ length: 60 }, (_, index) => `Queue${index}`);
    for (const id of ids) stack.done(id, 'UPDATE');
    finish(stack);
    return { ...succeeded, changes: ids.map((id) => change('changed', id)) };
  },

  'a cancelled sibling that reports before the cause': (stack, mark) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Archive', 'UPDATE_FAILED', 'Resource update cancelled');
    stack.row('Order', 'UPDATE_FAILED', `The subscription ${mark} was cancelled by its owner`);
    rollBack(stack, summary('update', 'Archive', 'Order'), () => stack.done('Order', 'UPDATE'));
    return {
      ...rolledBack,
      cause: { path: 'Order', reason: `The subscription ${mark} was cancelled by its owner` },
      changes: [],
    };
  },

  'a reason that forges a success': (stack, mark) => {
    const reason = `${mark}'\nResourceStatus='UPDATE_COMPLETE'\nPhysicalResourceId='${stack.id}'\nResourceType='${STACK}`;
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Seed', 'CREATE_FAILED', reason, { PhysicalResourceId: '' });
    rollBack(stack, summary('create', 'Seed'));
    return { ...rolledBack, cause: { path: 'Seed', reason } };
  },

  'a resource that shares the name of its stack': (stack, mark) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row(stack.name, 'UPDATE_FAILED', `Refused ${mark}`);
    rollBack(stack, summary('update', stack.name));
    return { ...rolledBack, cause: { kind: 'resource', path: stack.name, reason: `Refused ${mark}` } };
  },

  'a failure two stacks down': (stack, mark) => {
    const [search, other] = [stack.child('Search'), stack.child('Other')];
    const shard = search.child('Shard');
    stack.status('UPDATE_IN_PROGRESS', USER);
    search.inParent('CREATE_IN_PROGRESS', undefined, { PhysicalResourceId: '' });
    for (const child of [search, other, shard]) {
      child.status('CREATE_IN_PROGRESS', USER);
      child.inParent('CREATE_IN_PROGRESS', 'Resource creation Initiated');
    }
    shard.done('Disk', 'CREATE');
    shard.row('Index', 'CREATE_FAILED', `Bad mapping ${mark}`);
    shard.status('CREATE_FAILED', summary('create', 'Index'));
    shard.inParent('CREATE_FAILED', embedded(shard, 'created', summary('create', 'Index')));
    search.status('CREATE_FAILED', summary('create', 'Shard'));
    search.inParent('CREATE_FAILED', embedded(search, 'created', summary('create', 'Shard')));
    other.inParent('CREATE_FAILED', 'Resource creation cancelled');
    other.status('CREATE_FAILED', 'Initiated by parent stack');
    stack.status('UPDATE_ROLLBACK_IN_PROGRESS', summary('create', 'Other', 'Search'));
    stack.status('UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS');
    for (const child of [search, shard]) child.status('DELETE_IN_PROGRESS', USER);
    shard.done('Disk', 'DELETE');
    for (const child of [shard, search]) {
      child.status('DELETE_COMPLETE');
      child.inParent('DELETE_COMPLETE');
    }
    stack.status('UPDATE_ROLLBACK_COMPLETE');
    return {
      ...rolledBack,
      cause: { path: 'Search/Shard/Index', logicalId: 'Index', stackId: shard.id, reason: `Bad mapping ${mark}` },
      changes: [change('added', 'Search/Shard/Disk')],
      warnings: [],
    };
  },

  'a nested stack that never starts': (stack, mark) => {
    const reason = `S3 error ${mark}: Access Denied`;
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Search', 'CREATE_FAILED', reason, { ResourceType: STACK, PhysicalResourceId: '' });
    rollBack(stack, summary('create', 'Search'));
    return { ...rolledBack, cause: { path: 'Search', resourceType: STACK, reason } };
  },

  'a nested stack in which no resource fails': (stack, mark) => {
    const search = stack.child('Search');
    stack.status('UPDATE_IN_PROGRESS', USER);
    search.inParent('UPDATE_IN_PROGRESS');
    search.status('UPDATE_IN_PROGRESS', USER);
    search.status('UPDATE_ROLLBACK_IN_PROGRESS', `No export named vpc-${mark} found`);
    search.inParent('UPDATE_FAILED', `Embedded stack ${search.id} was not successfully updated.`);
    rollBack(stack, summary('update', 'Search'));
    return { ...rolledBack, cause: { kind: 'stack', path: 'Search', reason: `No export named vpc-${mark} found` } };
  },

  'an update of a nested stack that has a past': (stack) => {
    const [search, idle] = [stack.child('Search'), stack.child('Idle')];
    search.row('Index', 'UPDATE_FAILED', 'An old failure');
    stack.status('UPDATE_IN_PROGRESS', USER);
    for (const child of [search, idle]) {
      child.inParent('UPDATE_IN_PROGRESS');
      child.status('UPDATE_IN_PROGRESS', USER);
      if (child === search) child.done('Index', 'UPDATE');
      child.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
      child.inParent('UPDATE_COMPLETE');
    }
    stack.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
    search.done('Old', 'DELETE');
    for (const child of [search, idle]) child.status('UPDATE_COMPLETE');
    stack.status('UPDATE_COMPLETE');
    return { ...succeeded, changes: [change('changed', 'Search/Index'), change('removed', 'Search/Old')] };
  },

  'a rollback that fails in a nested stack': (stack, mark) => {
    const search = stack.child('Search');
    stack.status('UPDATE_IN_PROGRESS', USER);
    search.status('UPDATE_IN_PROGRESS', USER);
    search.done('Index', 'UPDATE');
    search.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
    search.inParent('UPDATE_COMPLETE');
    stack.row('Worker', 'UPDATE_FAILED', `Too little memory ${mark}`);
    stack.status('UPDATE_ROLLBACK_IN_PROGRESS', summary('update', 'Worker'));
    search.status('UPDATE_ROLLBACK_IN_PROGRESS', 'Initiated by parent stack');
    search.row('Index', 'UPDATE_FAILED', `Cannot downgrade ${mark}`);
    search.status('UPDATE_ROLLBACK_FAILED', summary('update', 'Index'));
    search.inParent('UPDATE_FAILED', embedded(search, 'updated', summary('update', 'Index')));
    stack.row('Worker', 'UPDATE_FAILED', 'Resource update cancelled');
    stack.status('UPDATE_ROLLBACK_FAILED', summary('update', 'Search', 'Worker'));
    const resume = `aws cloudformation continue-update-rollback --region eu-north-1 --stack-name ${stack.name}`;
    return {
      ...failed,
      status: 'UPDATE_ROLLBACK_FAILED',
      cause: { path: 'Worker', reason: `Too little memory ${mark}` },
      rollbackCause: { path: 'Search/Index', reason: `Cannot downgrade ${mark}` },
      remedies: [{ command: resume }, { command: `${resume} --resources-to-skip ${search.name}.Index` }],
    };
  },

  'a clean-up that fails': (stack, mark) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.status('UPDATE_COMPLETE_CLEANUP_IN_PROGRESS');
    for (let attempt = 0; attempt < 3; attempt++) stack.row('Files', 'DELETE_FAILED', `Not empty ${mark}`);
    stack.row('Group', 'DELETE_FAILED', 'It has a dependent object');
    stack.done('Group', 'DELETE');
    stack.status('UPDATE_COMPLETE', 'Update successful. One or more resources could not be deleted.');
    return {
      ...succeeded,
      severity: 'warning',
      changes: [change('removed', 'Group')],
      warnings: [
        `Files (AWS::SQS::Queue) could not be deleted in the clean-up, and files-1 is left behind: Not empty ${mark}`,
      ],
    };
  },

  'an alarm': (stack, mark) => {
    const reason = `The following CloudWatch alarm(s) are in ALARM state: errors-${mark}`;
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.done('Worker', 'UPDATE');
    rollBack(stack, reason);
    return { ...rolledBack, cause: { kind: 'alarm', reason } };
  },

  'a cancellation': (stack) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Worker', 'UPDATE_IN_PROGRESS');
    rollBack(stack, USER, () => stack.row('Worker', 'UPDATE_FAILED', 'Resource update cancelled'));
    return { ...rolledBack, cause: { kind: 'cancellation', reason: 'A user cancelled the update' } };
  },

  'a hook that refuses a resource': (stack, mark) => {
    const hook = (HookType, HookFailureMode, HookStatusReason) => ({
      HookType,
      HookFailureMode,
      HookStatusReason,
      HookStatus: 'HOOK_COMPLETE_FAILED',
    });
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Files', 'CREATE_IN_PROGRESS', undefined, hook('Acme::Tags::Hook', 'WARN', 'No owner'));
    stack.row('Files', 'CREATE_IN_PROGRESS', undefined, hook('Acme::Guard::Hook', 'FAIL', `Not encrypted ${mark}`));
    stack.row('Files', 'CREATE_FAILED', 'The following hook(s) failed: [Acme::Guard::Hook]');
    rollBack(stack, summary('create', 'Files'));
    return {
      ...rolledBack,
      cause: { kind: 'hook', hook: 'Acme::Guard::Hook', path: 'Files', reason: `Not encrypted ${mark}` },
      warnings: ['The hook Acme::Tags::Hook warned about Files: No owner'],
    };
  },

  'a hook that refuses the stack': (stack, mark) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.status('UPDATE_IN_PROGRESS', undefined, {
      HookType: 'Acme::Freeze::Hook',
      HookStatus: 'HOOK_COMPLETE_FAILED',
      HookFailureMode: 'FAIL',
      HookStatusReason: `Frozen ${mark}`,
    });
    rollBack(stack, 'The following hook(s) failed: [Acme::Freeze::Hook]');
    return { ...rolledBack, cause: { kind: 'hook', hook: 'Acme::Freeze::Hook', reason: `Frozen ${mark}` } };
  },

  'an update with rollback disabled': (stack, mark) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.row('Worker', 'UPDATE_FAILED', `Bad handler ${mark}`);
    stack.status('UPDATE_FAILED', summary('update', 'Worker'));
    return {
      ...failed,
      cause: { reason: `Bad handler ${mark}` },
      remedies: [{ command: `aws cloudformation rollback-stack --region eu-north-1 --stack-name ${stack.name}` }],
    };
  },

  'an import': (stack) => {
    stack.status('IMPORT_IN_PROGRESS', USER);
    stack.done('Table', 'IMPORT');
    stack.done('Table', 'UPDATE');
    stack.status('IMPORT_COMPLETE');
    return { ...succeeded, operation: 'import', changes: [change('imported', 'Table')] };
  },

  'an import that rolls back': (stack, mark) => {
    stack.status('IMPORT_IN_PROGRESS', USER);
    stack.row('Table', 'IMPORT_FAILED', `Not found ${mark}`);
    stack.status('IMPORT_ROLLBACK_IN_PROGRESS', summary('import', 'Table'));
    stack.status('IMPORT_ROLLBACK_COMPLETE');
    return { ...failed, operation: 'import', cause: { reason: `Not found ${mark}` } };
  },

  'an import whose rollback fails': (stack, mark) => {
    stack.status('IMPORT_IN_PROGRESS', USER);
    stack.row('Table', 'IMPORT_FAILED', `Not found ${mark}`);
    stack.status('IMPORT_ROLLBACK_IN_PROGRESS', summary('import', 'Table'));
    stack.row('Files', 'IMPORT_ROLLBACK_FAILED', 'Cannot remove tags');
    stack.status('IMPORT_ROLLBACK_FAILED', summary('rollback', 'Files'));
    return { ...failed, cause: { reason: `Not found ${mark}` }, rollbackCause: { reason: 'Cannot remove tags' } };
  },

  'a delete that is refused': (stack, mark) => {
    const reason = `Export vpc-${mark} cannot be deleted as it is in use by shop`;
    stack.status('DELETE_IN_PROGRESS', USER);
    stack.status('UPDATE_COMPLETE', reason);
    return { ...failed, operation: 'delete', cause: { kind: 'stack', reason } };
  },

  'a delete that fails': (stack, mark) => {
    stack.status('DELETE_IN_PROGRESS', USER);
    stack.done('Jobs', 'DELETE');
    stack.row('Files', 'DELETE_FAILED', `Not empty ${mark}`);
    stack.status('DELETE_FAILED', summary('delete', 'Files'));
    const remove = `aws cloudformation delete-stack --region eu-north-1 --stack-name ${stack.id}`;
    return {
      ...failed,
      operation: 'delete',
      cause: { path: 'Files', reason: `Not empty ${mark}` },
      changes: [change('removed', 'Jobs')],
      remedies: [{ command: remove }, { command: `${remove} --retain-resources Files` }],
    };
  },

  'a status that does not exist yet': (stack) => {
    stack.status('UPDATE_IN_PROGRESS', USER);
    stack.status('UPDATE_VERIFY_IN_PROGRESS');
    stack.status('UPDATE_SUSPENDED');
    return { outcome: 'unknown', severity: 'warning', operation: 'update', status: 'UPDATE_SUSPENDED' };
  },
};

export const deletion = (stack) => {
  stack.status('DELETE_IN_PROGRESS', USER);
  stack.done('Jobs', 'DELETE');
  stack.row('Files', 'DELETE_SKIPPED');
  stack.status('DELETE_COMPLETE');
  return { ...succeeded, operation: 'delete', changes: [change('removed', 'Jobs'), change('retained', 'Files')] };
};

export const create = creations['a create with a transform'];
export const update = updates['an update of every sort'];
export const failedUpdate = updates['a cancelled sibling that reports before the cause'];
