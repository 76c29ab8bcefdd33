import { BookOpen } from "lucide-react";
import { useGet } from "../../api/hooks";
import { Empty, Loaded } from "../../design";
import { Markdown } from "../../design/Markdown";
import type { Selection } from "../../shell/registry";

export default function Docs({ dagId: dag_id, taskId: task_id = "" }: Selection) {
  const dag = useGet("/api/v2/dags/{dag_id}/details", { dag_id }, { enabled: !task_id, topics: ["definitions"] });
  const task = useGet(
    "/api/v2/dags/{dag_id}/tasks/{task_id}",
    { dag_id, task_id },
    { enabled: !!task_id, topics: ["definitions"] },
  );
  const show = ({ doc_md }: { doc_md: string | null }) =>
    doc_md?.trim() ? (
      <div className="pad">
        <Markdown text={doc_md} />
      </div>
    ) : (
      <Empty icon={BookOpen} title="No docs">
        Give the {task_id ? "task" : "DAG"} a <code>doc_md</code> in Markdown, and it appears here.
      </Empty>
    );
  return task_id ? <Loaded query={task}>{show}</Loaded> : <Loaded query={dag}>{show}</Loaded>;
}
