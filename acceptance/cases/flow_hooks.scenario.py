def run(case):
    case.omit("xcom", "after")
    case.trigger().wait()
