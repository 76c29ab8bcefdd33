"""Reading the run that `dag.test()` returns."""


def states(run):
    return {ti.task_id: ti.state for ti in run.get_task_instances()}


def tries(run):
    return {ti.task_id: (ti.state, ti.try_number) for ti in run.get_task_instances()}


def pulled(run, task_id, key="return_value"):
    return run.get_task_instance(task_id).xcom_pull(task_id, key=key)
