def run(case):
    dag_run = case.trigger().wait()

    def links(task):
        return case.until("the link", lambda: dag_run.get(f"/taskInstances/{task}/links")["extra_links"]["Console"])

    return [links("good"), links("bad")]
