import { send } from "../api/client";
import { useAction } from "../api/hooks";
import { useCan } from "../api/me";
import { Badge, Switch } from "../design";

export function PauseSwitch({ dagId, paused }: { dagId: string; paused: boolean }) {
  const change = useAction((is_paused: boolean) =>
    send("patch", "/api/v2/dags/{dag_id}", { dag_id: dagId }, { is_paused }),
  );
  if (!useCan()("edit", dagId)) return null;
  return (
    <Switch
      label={`${dagId} is active`}
      checked={!(change.isPending ? change.variables : paused)}
      onChange={(active) => change.mutate(!active)}
    />
  );
}

export const PausedBadge = ({ paused }: { paused: boolean }) => paused && <Badge tone="warn">Paused</Badge>;
