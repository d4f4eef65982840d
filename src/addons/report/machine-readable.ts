import { pathToFileURL } from 'node:url';
import { RULES } from '../rules/catalog.js';
import type { Report } from './finding.js';

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export const formatJson = (report: Report): string =>
  json({ version: 1, ...report, findings: report.findings.map((finding) => ({ ...finding, frame: undefined })) });

/** SARIF reads `[text](target)` as a link and `{0}` as a placeholder. */
const message = (text: string): { text: string } => ({
  text: text.replace(/[\\[\]]/g, '\\$&').replace(/\{(\d+)\}/g, '{{$1}}'),
});

function location(file: string, region?: object): object {
  const uri = file.split('/').map(encodeURIComponent).join('/');
  return { physicalLocation: { artifactLocation: { uri, uriBaseId: 'SRCROOT' }, region } };
}

export function formatSarif({ findings, skipped, withoutSource }: Report, root: string): string {
  const names = Object.keys(RULES);
  const rules = Object.entries(RULES).map(([id, { kind, summary }]) => ({
    id,
    shortDescription: { text: summary },
    properties: { tags: ['security', kind] },
  }));
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    ruleIndex: names.indexOf(finding.rule),
    level: finding.severity,
    message: message(`${finding.message} ${finding.fix}`),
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
    partialFingerprints: { 'stanchion/v1': finding.fingerprint },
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
        tool: { driver: { name: 'stanchion', version, rules } },
        originalUriBaseIds: { SRCROOT: { uri: pathToFileURL(root).href.replace(/\/?$/, '/') } },
        columnKind: 'utf16CodeUnits',
        invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
        results,
      },
    ],
  });
}
