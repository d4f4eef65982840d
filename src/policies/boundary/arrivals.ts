// Requests and responses also reach a library from below, when it starts a server or sends a request itself.
import { EventEmitter } from 'node:events';
import { aroundEmit } from '../../host/wrap.js';
import { apply } from '../../kernel/primordials.js';
import { UNEXPORTED_CLASSES } from '../builtin-classes.js';
import { builtinModule } from '../builtin-module.js';
import { isObject, isPlain } from '../is-object.js';
import { makeCall } from '../rules/guards.js';
import { modulePath } from '../rules/member.js';
import type { ClassRules } from './class-rules.js';
import { isBarePromise } from './entry-points.js';
import { Viewer } from './views.js';

const NETWORK_MODULES = /^(?:http|https|http2|net|tls)$/;
const HTTP_OBJECTS = /^(?:IncomingMessage|OutgoingMessage|ServerResponse|ClientRequest|Http2Server.*)$/;

/** Whether a built-in module makes objects of a class that some rule names. */
export function makesRuledObjects(specifier: string, { names }: ClassRules): boolean {
  const [module = ''] = modulePath(specifier);
  const exports = builtinModule(specifier)!;
  return names.some(
    (name) =>
      Object.hasOwn(exports, name) ||
      UNEXPORTED_CLASSES[name] === module ||
      (name === 'Socket' && NETWORK_MODULES.test(module)) ||
      (HTTP_OBJECTS.test(name) && module.startsWith('http')),
  );
}

/** Makes views of built-ins whose results, and those results' events, get the class rules. */
export function arrivalViewer(rules: ClassRules): Viewer {
  const listening = new WeakSet<object>();

  function listenTo(emitter: EventEmitter): void {
    listening.add(emitter);
    aroundEmit(emitter, (emit, self, args) => {
      for (let index = 1; index < args.length; index++) {
        if (args[index] instanceof EventEmitter) rules.putRulesOn(args[index] as object, 'in');
      }
      return apply(emit, self, args);
    });
  }

  function arrive(value: unknown): unknown {
    if (!isObject(value)) return value;
    if (isBarePromise(value)) return value.then(arrive);
    rules.putRulesOn(value, 'in');
    const announces = value instanceof EventEmitter && ('listen' in value || 'getHeader' in value);
    if (announces && !listening.has(value)) listenTo(value);
    return value;
  }

  return new Viewer({
    keepsWrites: true,
    // An old-style subclass calls its parent as a function, and gets nothing back.
    call: (call) => {
      const result = makeCall(call);
      if (result === undefined && call.self instanceof EventEmitter) arrive(call.self);
      return arrive(result);
    },
    present: (value, viewer) =>
      typeof value === 'function' || (isPlain(value) && 'open' in value) ? viewer.view(value) : value,
  });
}
