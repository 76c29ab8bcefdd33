def run(case):
    def post(n):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id("feed"), "extra": {"n": n}})

    case.until("the DAGs", lambda: len(case.dags()) == 2)
    post(1)
    case.unpause("", "catchup")
    case.linger()
    early = [len(case.runs()), len(case.runs("catchup"))]
    post(2)
    case.wait_runs(1)
    case.wait_runs(2, "catchup")
    case.linger()
    return early
