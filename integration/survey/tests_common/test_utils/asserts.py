def assert_equal_ignore_multiple_spaces(first, second):
    assert first.split() == second.split()
