def list_funds():
    return ["alpha", "beta"]


def value_fund(fund, as_of):
    return f"{fund} {as_of}"
