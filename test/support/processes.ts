import { execFileSync } from 'node:child_process';

function processes() {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  const rows = lines.map((line) => line.trim().split(/\s+/));
  return rows.filter(([, , state]) => !state?.startsWith('Z')).map(([pid, parent]) => [Number(pid), Number(parent)]);
}

export const childrenOf = (pid: number) => processes().flatMap(([child, parent]) => (parent === pid ? [child] : []));

export const stillRunning = (pids: number[]) => processes().flatMap(([pid]) => (pids.includes(pid) ? [pid] : []));
