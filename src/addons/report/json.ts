// The JSON report. Its fields are a promise to the programs that read it.
import type { Report } from './finding.js';

export const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

export const formatJson = (report: Report): string =>
  json({ version: 1, ...report, findings: report.findings.map((finding) => ({ ...finding, frame: undefined })) });
