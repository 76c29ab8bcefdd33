def run(case):
    case.omit("xcom", "lane.check*")
    case.trigger().wait()
