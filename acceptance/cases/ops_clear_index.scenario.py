def run(case):
    dag_run = case.trigger().wait()
    seen = {"index": dag_run.clear(("step", 1))}
    seen["down"] = dag_run.wait().clear(("lane.first", 0), include_downstream=True, dry_run=True)
    seen["up"] = dag_run.clear(("lane.second", 1), include_upstream=True, dry_run=True)
    seen["task up"] = dag_run.clear("step", include_upstream=True, dry_run=True)
    case.api("POST", f"{dag_run.path}/clear", {"dry_run": False})
    dag_run.wait()
    return seen
