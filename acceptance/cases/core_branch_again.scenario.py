def run(case):
    case.omit("xcom", "pick")
    dag_run = case.trigger().wait()
    dag_run.clear("other")
    dag_run.wait()
