def run(case):
    def post(name, n):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id(name), "extra": {"n": n}})

    case.unpause()
    post("a", 1)
    case.wait_lines(1)
    post("b", 2)
    post("a", 3)
    case.scratch.open()
    case.wait_runs(2)
    case.linger()
