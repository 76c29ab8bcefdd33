def run(case):
    for dag_run in [case.trigger(), case.trigger("fail_fast")]:
        dag_run.wait()
