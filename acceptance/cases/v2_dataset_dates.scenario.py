def run(case):
    case.omit("xcom", "produce")  # Airflow 2 keeps its lineage there.
    case.unpause()
    case.unpause("a", "b")
    for dag in ("a", "b", ""):
        case.wait_runs(1, dag)
