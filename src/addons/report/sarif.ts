// The SARIF 2.1.0 report, with what GitHub code scanning needs to place, rank and track each alert.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { relativeTo } from '../project/survey.js';
import { RULES } from '../rules/catalog.js';
import type { Report } from './finding.js';
import { json } from './json.js';
import { lineHashes } from './line-hashes.js';

/** SARIF reads `[text](target)` as a link and `{0}` as a placeholder. */
const message = (text: string): { text: string } => ({
  text: text.replace(/[\\[\]]/g, '\\$&').replace(/\{(\d+)\}/g, '{{$1}}'),
});

/** GitHub looks for each path from the root of the repository, whichever folder was checked. */
function repositoryOf(checked: string): string {
  for (let folder = checked; ; folder = path.dirname(folder)) {
    if (fs.existsSync(path.join(folder, '.git'))) return folder;
    if (folder === path.dirname(folder)) break;
  }
  // A checkout that was downloaded as an archive has no .git, and a workflow runs in its root.
  const isInside = checked.startsWith(process.cwd() + path.sep);
  return isInside ? process.cwd() : checked;
}

const describeRules = (): object[] =>
  Object.entries(RULES).map(([id, { kind, summary, explanation, remedy, score }]) => ({
    id,
    shortDescription: { text: summary },
    fullDescription: { text: explanation },
    help: { text: `${remedy} To accept one place, put "// stanchion-ignore ${id}: REASON" on the line above it.` },
    properties: { tags: ['security', kind], 'security-severity': score.toFixed(1) },
  }));

export function formatSarif({ findings, skipped, withoutSource }: Report, root: string): string {
  const names = Object.keys(RULES);
  const repository = repositoryOf(root);
  const location = (file: string, region: object): object => {
    const uri = relativeTo(repository, path.join(root, file)).split('/').map(encodeURIComponent).join('/');
    return { physicalLocation: { artifactLocation: { uri, uriBaseId: 'SRCROOT' }, region } };
  };
  const files = new Set(findings.map(({ file }) => file));
  const hashes = new Map([...files].map((file) => [file, lineHashes(fs.readFileSync(path.join(root, file), 'utf8'))]));
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    ruleIndex: names.indexOf(finding.rule),
    level: finding.severity,
    message: message(
      [finding.message, finding.call && `Reached by ${finding.call}.`, finding.fix].filter(Boolean).join(' '),
    ),
    locations: [
      {
        ...location(finding.file, {
          startLine: finding.line,
          startColumn: finding.column,
          endColumn: finding.column + finding.frame.width,
        }),
        logicalLocations: finding.function ? [{ fullyQualifiedName: finding.function, kind: 'function' }] : [],
      },
    ],
    partialFingerprints: {
      primaryLocationLineHash: hashes.get(finding.file)![finding.line - 1],
      'stanchion/v1': finding.fingerprint,
    },
  }));
  const toolExecutionNotifications = [
    ...skipped.map(({ file, line, reason }) => ({
      level: 'warning',
      message: message(`Not checked: ${reason}.`),
      locations: [location(file, { startLine: line })],
    })),
    ...withoutSource.map(({ name, folder }) => ({
      level: 'note',
      message: message(`${name} (${folder}) has no C or C++ binding source to check.`),
    })),
  ];
  const { version } = require('../../../package.json') as { version: string };
  return json({
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'stanchion', version, rules: describeRules() } },
        originalUriBaseIds: { SRCROOT: { uri: pathToFileURL(repository).href.replace(/\/?$/, '/') } },
        columnKind: 'utf16CodeUnits',
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results,
      },
    ],
  });
}
