/** For `plugins` in Vitest's configuration. */
export default function queryAudit(): { name: string };
