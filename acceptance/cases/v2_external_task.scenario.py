def run(case):
    case.omit("xcom", "wait")  # Since Airflow 3, the sensor notes there which runs it found.
    case.unpause("load", "")
    case.wait_runs(1)
    case.wait_runs(1, "load")
