def run(case):
    case.omit("data_interval")  # Airflow takes a triggered run's interval from the clock, not from its logical date.
    case.unpause("child")
    case.trigger().wait()
