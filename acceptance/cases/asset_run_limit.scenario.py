def run(case):
    case.unpause("", "batched")
    for n in (1, 2, 3):
        case.api("POST", "/assets/events", {"asset_id": case.asset_id("feed"), "extra": {"n": n}})
        case.until("the first runs", lambda: case.runs() and case.runs("batched"))
    case.linger()
    held = [len(case.runs()), len(case.runs("batched"))]
    case.scratch.open()
    case.wait_runs(3)
    case.wait_runs(2, "batched")
    case.linger()
    return held
