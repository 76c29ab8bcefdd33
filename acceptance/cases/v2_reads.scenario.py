def run(case):
    case.unpause()
    case.wait_runs(2)
    case.linger()
