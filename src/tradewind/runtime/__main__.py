"""The base template: it imports the SDK once, then forks every other author process."""

import gc
import sys

gc.disable()  # Nothing that imports create is garbage, so looking for some only delays the start.

from tradewind.runtime.worker import serve_as_base_template  # noqa: E402
from tradewind.version import leave_unless_speaking  # noqa: E402

leave_unless_speaking(sys.argv[1])
serve_as_base_template(fd=int(sys.argv[2]), installation=int(sys.argv[3]))
