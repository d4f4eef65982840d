import fs from 'node:fs';
import path from 'node:path';
import { unguarded } from '../../host/wrap.js';
import { attempt, stat } from '../../host/paths.js';
import type { Refusal } from '../judge/judge.js';
import { type Places, isVainSearch } from '../../io/path-matcher.js';
import type { PolicySection, Principal } from '../judge/principals.js';
import type { Use } from '../../io/use.js';
import { entryFor } from '../entries.js';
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
  entry: string | true;
  isFolder: boolean;
  isProtected: boolean;
  /** It needs no grant where the project lies now. */
  isVain: boolean;
  needsOwnGrant: boolean;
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

  record({ reason, principal, use, needsOwnGrant }: Refusal): void {
    // What the user has denied stays denied.
    if ((reason !== 'no-grant' && reason !== 'protected') || this.isTool(principal)) return;
    const isVain = isVainSearch(use, this.places.root);
    const key = [principal.kind, principal.name, use.permission, use.kind, use.resource, needsOwnGrant, isVain].join(
      '\0',
    );
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    const observation: Observation = {
      ...use,
      holder: principal.kind as Observation['holder'],
      name: principal.name,
      folders: [...principal.folders],
      entry: entryFor(use, this.places),
      isFolder: path.isAbsolute(use.resource) && attempt(() => stat(use.resource).isDirectory()) === true,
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
