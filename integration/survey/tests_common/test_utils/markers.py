def skip_if_force_lowest_dependencies_marker(test):
    return test
