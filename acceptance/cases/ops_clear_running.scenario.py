def run(case):
    dag_run = case.trigger().wait_task("hopeless", "failed")
    case.wait_lines(1)
    dag_run.clear()
    dag_run.wait()
    return {"hopeless": dag_run.tries("hopeless"), "max_tries": dag_run.tasks()["hopeless"]["max_tries"]}
