def run(case):
    case.trigger().wait()
    case.trigger(date=None).wait()
    case.trigger("cron", date="2024-01-01T02:45:00Z")
    case.wait_runs(2, "cron")
