def run(case):
    dag_runs = [case.trigger(date=f"2024-03-0{day}T00:00:00Z") for day in (1, 2)]
    for dag_run in [*dag_runs, case.trigger("behind"), case.trigger("no_tasks")]:
        dag_run.wait()
    early = case.status("POST", f"{case.path()}/dagRuns", {"logical_date": "2023-01-01T00:00:00Z"})
    case.linger()
    return early
