def run(case):
    first = case.trigger(date="2024-03-01T00:00:00Z").wait()
    second = case.trigger(date="2024-03-02T00:00:00Z").wait_task("free", "success")
    case.linger()
    blocked = second.states()
    first.mark("each/1", "success")
    second.wait()
    return blocked
