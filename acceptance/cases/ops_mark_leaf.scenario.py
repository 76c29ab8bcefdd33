def run(case):
    failed, good = case.trigger().wait(), case.trigger("undo").wait()
    failed.mark("leaf", "success")
    good.mark("first", "skipped")
    good.mark("last", "failed")
    case.linger()
