def run(case):
    case.unpause()
    paused = []
    for day, code in enumerate([1, 0, 1, 1], 1):
        case.trigger(date=f"2024-03-0{day}T00:00:00Z", unpause=False, conf={"code": code}).wait()
        paused.append(case.api("GET", case.path())["is_paused"])
    return paused
