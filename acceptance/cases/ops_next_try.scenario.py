def run(case):
    dag_run, retrying = case.trigger().wait(), case.trigger("retry").wait_task("waits", "up_for_retry")
    dag_run.clear()
    dag_run.wait()
    return [dag_run.tries("second"), dag_run.tries("never_ran"), retrying.tries("waits")]
