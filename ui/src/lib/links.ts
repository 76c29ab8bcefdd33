/** Addresses of views, in the form of Airflow 3's. */

export const dagLink = (dagId: string) => `/dags/${encodeURIComponent(dagId)}`;

export const runLink = (dagId: string, runId: string) => `${dagLink(dagId)}/runs/${encodeURIComponent(runId)}`;

export function taskLink(dagId: string, runId: string, taskId: string, mapIndex?: number | null) {
  const index = mapIndex != null && mapIndex >= 0 ? `/mapped/${mapIndex}` : "";
  return `${runLink(dagId, runId)}/tasks/${encodeURIComponent(taskId)}${index}`;
}

/** An address that an author or a task supplied, if following it can run no script. */
export const safeHref = (href: string | null | undefined) =>
  href && /^(https?:\/\/|mailto:)/i.test(href) ? href : undefined;
