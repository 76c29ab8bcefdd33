import argparse
import json

from tradewind.config import load_settings

from . import build

parser = argparse.ArgumentParser(
    description="Fill a new installation with a tangled estate, and print what was planted."
)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--dags", type=int, default=300)
parser.add_argument("--days", type=int, default=30)
options = parser.parse_args()
print(json.dumps(build(load_settings(), options.seed, options.dags, options.days).planted, indent=2))
