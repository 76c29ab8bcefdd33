"""Running a function in another Python: a virtual environment made for it, or one that exists."""
