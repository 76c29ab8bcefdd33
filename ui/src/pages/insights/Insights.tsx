import type { ComponentType } from "react";
import { Empty, Page, Tabs } from "../../design";
import type { PageProps } from "../../shell/registry";
import { CriticalPath } from "./CriticalPath";
import { Estate } from "./Estate";
import { Holds } from "./Holds";
import { Lint } from "./Lint";
import { Report } from "./Report";

const VIEWS: [id: string, label: string, view: ComponentType][] = [
  ["report", "Report", Report],
  ["estate", "Estate", Estate],
  ["critical-path", "Critical path", CriticalPath],
  ["lint", "Lint", Lint],
  ["holds", "Holds", Holds],
];

export default function Insights({ params }: PageProps) {
  const current = params.rest || "report";
  const View = VIEWS.find(([id]) => id === current)?.[2];
  const tabs = VIEWS.map(([id, label]) => ({ to: `/insights/${id}`, label, current: id === current }));
  return (
    <Page title="Insights" tabs={<Tabs label="Insights" tabs={tabs} />}>
      {View ? <View /> : <Empty title="There is no such insight" />}
    </Page>
  );
}
