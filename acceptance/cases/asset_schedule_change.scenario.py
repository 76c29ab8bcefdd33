def run(case):
    def post(name):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id(name)})

    case.unpause("loosened", "moved", "single")
    post("a")
    (case.engine.dags / case.source.name).write_text(case.source.read_text().replace("= False", "= True"))
    case.until("the edit", lambda: case.status("GET", f"{case.path()}/tasks/edited") == 200)
    case.wait_runs(1, "loosened")
    case.linger()
    early = [len(case.runs("moved")), len(case.runs("single"))]
    post("b")
    post("c")
    for dag, count in {"loosened": 2, "moved": 1, "single": 1}.items():
        case.wait_runs(count, dag)
    case.linger()
    return early
