// Runs inside the program under `stanchion learn`, and writes down each use that the policy does not allow yet.
import fs from 'node:fs';
import path from 'node:path';
import { unguarded } from '../../host/wrap.js';
import { attempt } from '../../host/paths.js';
import type { Refusal } from '../judge/judge.js';
import { type Places, isVainSearch } from '../../io/path-matcher.js';
import type { PolicySection, Principal } from '../judge/principals.js';
import type { Use } from '../../io/use.js';
import type { Call } from '../authority.js';
import { helpersIn } from '../call-chain.js';
import { entryFor, isFolder } from '../entries.js';
import { watchChosenPorts, watchTemporaryNames } from '../guards/system-choices.js';
import type { Finding } from './findings.js';
import { findTools } from './tools.js';

/** What `stanchion learn` tells each process that it starts. */
export interface LearnRequest {
  folder: string;
  /** Whether test runners are learned too. */
  runner: boolean;
}

/** One thing that the policy did not allow yet. */
export interface Observation extends Use {
  holder: 'app' | 'unowned' | 'package';
  name: string;
  /** Where the package is installed. */
  folders: string[];
  /** The dependencies that the call passed through. The last one made it. */
  through?: string[];
  entry: string | true;
  isFolder: boolean;
  isProtected: boolean;
  /** It needs no grant where the project lies now. */
  isVain: boolean;
  needsOwnGrant: boolean;
  /** It comes from a log that gives only the path, so `kind` is a guess. */
  isVague?: boolean;
  /** What a log says of it: the resource and the project's folder on that machine, and the request being served. */
  logged?: { resource: string; root?: string; request?: string };
}

/** One line of a process's record. */
export interface Fact {
  observation?: Observation;
  finding?: Finding;
  /** A port that the kernel gave to a server. */
  chosenPort?: number;
  /** What `mkdtemp` was given. */
  temporary?: string;
}

const [open, write] = [unguarded(fs.openSync), unguarded(fs.writeSync)];

/** Appends each new observation at once, so that nothing is lost however the process ends. */
export class Recorder {
  readonly #request: LearnRequest;
  readonly #seen = new Set<string>();
  readonly #isTool: (name: string) => boolean;
  #fd: number | undefined;

  constructor(
    request: string,
    readonly places: Places,
  ) {
    this.#request = JSON.parse(request) as LearnRequest;
    this.#isTool = this.#request.runner ? () => false : findTools(places.packages.appFolders);
    watchChosenPorts((chosenPort) => this.#append({ chosenPort }));
    watchTemporaryNames((temporary) => this.#append({ temporary }));
  }

  /** The app is always recorded, since a bundle may yet load, here or in another process. */
  policyToLearnUnder(policy: PolicySection | undefined): PolicySection {
    return { ...policy, app: policy?.app ?? {} };
  }

  recordFinding(finding: Finding): void {
    this.#append({ finding });
  }

  isTool({ kind, name }: Principal): boolean {
    return kind !== 'app' && this.#isTool(name);
  }

  /** Without `call`, only the two ends of the chain of callers are known. */
  record(refusal: Refusal, call?: Call): void {
    const { reason, principal, use, needsOwnGrant } = refusal;
    // What the user has denied stays denied.
    if ((reason !== 'no-grant' && reason !== 'protected') || this.isTool(principal)) return;
    const isVain = isVainSearch(use, this.places.root);
    const through = helpersIn(refusal, call?.entry);
    const holder = [principal.kind, principal.name, through, needsOwnGrant];
    const key = [...holder, use.permission, use.kind, use.resource, isVain].join('\0');
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    const observation: Observation = {
      ...use,
      holder: principal.kind as Observation['holder'],
      name: principal.name,
      folders: [...principal.folders],
      through,
      entry: entryFor(use, this.places),
      isFolder: isFolder(use.resource),
      isProtected: reason === 'protected',
      isVain,
      needsOwnGrant,
    };
    this.#append({ observation });
  }

  /** A process that outlives `stanchion learn` has nowhere to write, and must not fail for it. */
  #append(fact: Fact): void {
    attempt(() => {
      this.#fd ??= open(path.join(this.#request.folder, `${process.pid}-${Math.random()}.jsonl`), 'a');
      write(this.#fd, `${JSON.stringify(fact)}\n`);
    });
  }
}
