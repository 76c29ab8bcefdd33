import "./admin.css";
import { Lock } from "lucide-react";
import { useCan } from "../../api/me";
import { Empty, Page, Tabs } from "../../design";
import { Redirect, usePath } from "../../lib/router";
import { Audit } from "./Audit";
import { Connections } from "./Connections";
import { Keys } from "./Keys";
import { Pools } from "./Pools";
import { SECTIONS } from "./sections";
import { Settings } from "./Settings";
import { Users } from "./Users";
import { Variables } from "./Variables";

const VIEWS = {
  connections: Connections,
  variables: Variables,
  pools: Pools,
  users: Users,
  keys: Keys,
  audit: Audit,
  settings: Settings,
};

export default function Admin() {
  const can = useCan();
  const id = usePath().split("/")[2];
  const offered = SECTIONS.filter((each) => each.allowed(can));
  const section = SECTIONS.find((each) => each.id === id);
  if (!section) return <Redirect to={`/admin/${offered[0]!.id}`} />;
  const View = VIEWS[section.id];
  const tabs = offered.map((each) => ({ to: `/admin/${each.id}`, label: each.label, current: each === section }));
  return (
    <Page title="Admin" tabs={<Tabs label="Admin" tabs={tabs} />}>
      {section.allowed(can) ? (
        <View />
      ) : (
        <Empty icon={Lock} title="Not allowed">
          Your role may not open {section.label}. Ask an Admin for one that may.
        </Empty>
      )}
    </Page>
  );
}
