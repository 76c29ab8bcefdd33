def run(case):
    case.omit("xcom", "ask_*")  # They hold the time of the answer.
    case.omit("xcom", "branch")  # Airflow loses the choice of a branch that skips something.
    dag_run = case.trigger()

    def answer(task, subject, *options, **params):
        path = f"{dag_run.path}/taskInstances/{task}/-1/hitlDetails"
        case.until(subject, lambda: case.status("GET", path) == 200 and case.api("GET", path)["subject"] == subject)
        dag_run.wait_task(task, "awaiting_input")
        asked = case.api("GET", path)
        case.api("PATCH", path, {"chosen_options": options, "params_input": params})
        return [asked["options"], asked["defaults"], asked["multiple"], sorted(asked["params"])]

    seen = [
        answer("branch", "Where?", "North", "West"),
        answer("ask_form", "How many?", "OK", rows=3),
        answer("rejected", "Go?", "Reject"),
        answer("twice", "First?", "yes"),
        answer("twice", "Second?", "no"),
    ]
    dag_run.wait()
    return seen
