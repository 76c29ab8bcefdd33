def run(case):
    case.unpause()
    case.wait_runs(4)
    case.linger()
