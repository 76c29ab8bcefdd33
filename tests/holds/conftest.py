from tests.access.conftest import api, client_of  # noqa: F401
from tests.cli.conftest import cli  # noqa: F401
