def run(case):
    def post(name, n):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id(name), "extra": {"n": n}})

    case.unpause()
    case.wait_runs(1)
    post("feed", 1)
    case.wait_runs(2)
