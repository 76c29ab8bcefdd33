import os


def note(name, text):
    with open(os.path.join(os.environ["SCRATCH"], name), "a") as file:
        print(text, file=file)


def alert(context):
    ti = context["task_instance"]
    note("alerts", f"{ti.dag_id} {ti.task_id} {context['ds']} {ti.state} {ti.log_url}")
