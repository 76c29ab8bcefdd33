def run(case):
    case.omit("xcom", "each*")
    dag_run, seen = case.trigger().wait(), []
    for _ in range(2):
        dag_run.clear("items", include_downstream=True)
        seen.append(dag_run.wait().states())
    return seen
