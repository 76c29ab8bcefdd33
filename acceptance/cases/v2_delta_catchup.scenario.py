def run(case):
    case.unpause()
    case.wait_runs(3)
    case.linger()
