// Runs a call to Node's `fs` binding on the pool, and answers as the binding would.
import { getSystemErrorMap } from 'node:util';
import { mustStop } from '../../budget.js';
import { type Call, enforcing, nowMs, syncTimeout, taskTimeout } from '../limits.js';
import { Kind, native } from '../native.js';
import { type Reply, type Start, type Terms, currentTerms, runTask, runTaskSync } from '../pool.js';
import { type Request, asText, describe, misplacedFds, pooledFds, wholeReads } from './binding.js';
import { closesLeftovers } from './left-open.js';
import { type FileJob, OPERATIONS } from './operations.js';
import { type Search, currentSearch } from './swallowed.js';

const { nextTick } = process;
const firstReadAt = new WeakMap<object, number>();
let systemErrors: Map<number, [code: string, message: string]> | undefined;

/** The error that Node's C++ would make. */
function systemError(errno: number, syscall: string, job: FileJob): NodeJS.ErrnoException {
  const unknown = `Unknown system error ${errno}`;
  const [code, text] = (systemErrors ??= getSystemErrorMap()).get(errno) ?? [unknown, unknown];
  const [path, dest] = [asText(job.target), asText(job.destination)];
  const where = `${path === undefined ? '' : ` '${path}'`}${dest === undefined ? '' : ` -> '${dest}'`}`;
  const paths = { ...(path !== undefined && { path }), ...(dest !== undefined && { dest }) };
  return Object.assign(new Error(`${code}: ${text}, ${syscall}${where}`), { errno, code, syscall }, paths);
}

/** Below 0 for the file's current position. */
const offsetOf = ({ position }: FileJob): number =>
  typeof position === 'bigint' || Number.isSafeInteger(position) ? (position as number) : -1;

const usesCurrentPosition = (job: FileJob): boolean =>
  (job.operation === 'read' || job.operation === 'write') && offsetOf(job) < 0;

const hasLostPosition = (job: FileJob): boolean => misplacedFds.has(job.target as number) && usesCurrentPosition(job);

/** Once a step of a search has timed out, its other steps fail at once. A `close` must always run. */
const searchBehind = (name: string): Search | undefined => (name === 'close' ? undefined : currentSearch());

function describeJob(name: string, job: FileJob): Call {
  const about = describe(name, job.target, job.changes ?? false);
  if (job.operation !== 'read' || !usesCurrentPosition(job)) return about;
  const fd = job.target as number;
  return { ...about, whenLeftRunning: () => void misplacedFds.add(fd) };
}

function starter(name: string, job: FileJob): Start {
  const { operation = name, target, destination, numbers, data } = job;
  const offset = offsetOf(job);
  return (...ticket) =>
    native.file(...ticket, operation, target, destination, numbers?.[0], numbers?.[1], offset, data);
}

function resultOf(name: string, job: FileJob, reply: Reply, shared: boolean, lifted = false): unknown {
  if (reply.result >= 0 && job.operation === 'open') {
    pooledFds.set(reply.result, { lifted });
    misplacedFds.delete(reply.result);
    // A FileHandle closes its own.
    if (name === 'openFileHandle' || !closesLeftovers()) native.leaveOpen(reply.result);
  }
  if (reply.result >= 0) return job.finish?.(reply, shared);
  const error = systemError(reply.result, job.syscall ?? job.operation ?? name, job);
  const answer = job.recover?.(error.code!);
  if (!answer) throw error;
  return answer.value;
}

export const accepts = (name: string, args: unknown[]): boolean =>
  (name !== 'access' && name !== 'copyFile') || OPERATIONS[name]!(...args) !== undefined;

/** If this read is a step of readFile on a special file, the terms that all its steps share. */
function wholeReadOf(fd: number, request: Request | undefined, terms: Terms): Terms | undefined {
  const token = request ? request.context : wholeReads.get(fd);
  if (!token || native.kindOfFd(fd, true) !== Kind.Special) return undefined;
  if (!firstReadAt.has(token)) firstReadAt.set(token, native.mayWait(fd) ? Infinity : nowMs());
  const spentMs = nowMs() - firstReadAt.get(token)!;
  // Audit mode reports it once.
  if (spentMs >= terms.budgetMs && !enforcing) firstReadAt.set(token, Infinity);
  return spentMs < 0 ? undefined : { ...terms, spentMs };
}

function callAsync(
  name: string,
  job: FileJob,
  request: Request | undefined,
  terms: Terms,
  done: Request['oncomplete'],
): void {
  if (pooledFds.get(job.target as number)?.lifted) terms = { ...terms, budgetMs: Infinity };
  const whole = name === 'read' ? wholeReadOf(job.target as number, request, terms) : undefined;
  const about = describeJob(whole ? 'readFile' : name, job);
  const search = searchBehind(name);
  if (search?.timeout) return nextTick(done, search.timeout);
  if (hasLostPosition(job))
    return nextTick(done, taskTimeout(about, { ...terms, elapsedMs: 0, refused: 'lost-position' }));
  if (whole && whole.spentMs! >= whole.budgetMs) {
    const error = taskTimeout(about, { ...whole, elapsedMs: whole.spentMs! });
    if (enforcing) return nextTick(done, error);
  }
  runTask(about, whole ?? terms, starter(name, job), (timeout, reply) => {
    if (timeout && search) search.timeout ??= timeout;
    if (timeout) return done(timeout);
    let value: unknown;
    try {
      value = resultOf(name, job, reply, request !== undefined, terms.budgetMs === Infinity);
    } catch (error) {
      return done(error);
    }
    return value === undefined ? done(null) : done(null, value);
  });
}

function callSync(name: string, job: FileJob): unknown {
  const about = describeJob(name, job);
  const search = searchBehind(name);
  if (search?.timeout) throw search.timeout;
  let reply: Reply;
  try {
    if (hasLostPosition(job)) throw syncTimeout(about, 'lost-position');
    // Node's own loops, such as a recursive readdir, reach no checkpoint.
    if (name !== 'close' && mustStop()) throw syncTimeout(about);
    reply = runTaskSync(about, starter(name, job));
  } catch (timeout) {
    if (search) search.timeout = timeout as Error;
    throw timeout;
  }
  return resultOf(name, job, reply, true);
}

/** Takes the binding's own arguments, with `request` apart. */
export function call(name: string, args: unknown[], request: unknown, terms?: Terms): unknown {
  const job = OPERATIONS[name]!(...args)!;
  if (request === undefined) return callSync(name, job);
  if (typeof request === 'symbol') {
    return new Promise((resolve, reject) =>
      callAsync(name, job, undefined, terms ?? currentTerms(), (error, value) =>
        error ? reject(error) : resolve(value),
      ),
    );
  }
  const callback = request as Request;
  return callAsync(name, job, callback, terms ?? currentTerms(), (...results) => callback.oncomplete(...results));
}
