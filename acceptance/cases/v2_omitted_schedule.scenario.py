def run(case):
    case.unpause("", "no_start", "none")
    case.wait_runs(2)
    case.linger()
