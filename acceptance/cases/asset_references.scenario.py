def run(case):
    case.unpause("on_name", "on_uri", "on_alias")
    case.trigger().wait()
    for dag, count in {"on_name": 3, "on_uri": 3, "on_alias": 1}.items():
        case.wait_runs(count, dag)
    case.linger()
    return case.events("table")
