def run(case):
    dag_run = case.trigger().wait_task("cleared", "deferred").wait_task("marked", "deferred")
    dag_run.clear("cleared")
    dag_run.mark("marked", "success")
    case.wait_lines(3)
    dag_run.wait_task("cleared", "deferred")
    case.scratch.open()
    dag_run.wait()
    return sorted(case.scratch.lines())
