def run(case):
    for name, state in {"": "failed", "success": "success"}.items():
        dag_run = case.trigger(name).wait_task("stuck", "running")
        case.api("PATCH", dag_run.path, {"state": state})
    case.api("PATCH", case.trigger("queued", unpause=False).path, {"state": "failed"})
    case.linger()
