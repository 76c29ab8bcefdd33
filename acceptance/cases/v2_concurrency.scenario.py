def run(case):
    runs = [case.trigger(date=f"2024-03-0{day}T00:00:00Z") for day in (1, 2)]
    case.wait_lines(1)
    case.until("all to be due", lambda: all(None not in one.states().values() for one in runs))
    case.linger()
    states = sorted(state for one in runs for state in one.states().values())
    case.scratch.open()
    case.wait_runs(2)
    return states
