def run(case):
    def post(name, n):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id(name), "extra": {"n": n}})

    post("feed", 1)
    case.unpause()
    case.linger()
    early = len(case.runs())
    post("feed", 2)
    case.wait_runs(1)
    case.linger()
    return early
