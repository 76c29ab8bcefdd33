def get_test_run(dag, **options):
    return lambda: dag.test(**options)
