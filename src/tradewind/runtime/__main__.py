"""The base template: it imports the SDK once, then forks every other author process."""

import gc
import sys

gc.disable()  # Nothing that imports create is garbage, so looking for some only delays the start.

from tradewind.runtime.worker import serve_as_base_template  # noqa: E402

serve_as_base_template(fd=int(sys.argv[1]), installation=int(sys.argv[2]))
