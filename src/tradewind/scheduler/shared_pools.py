"""Admitting to pools that other schedulers admit to as well, in the order of rank over all of them."""

import contextlib
from collections.abc import Iterator
from typing import Any

from tradewind.rules.admission import Admission, Need
from tradewind.scheduler.context import Context
from tradewind.scheduler.peers import Peers

_OCCUPIED, _RESERVED = "occupied by other schedulers", "reserved for other schedulers"


@contextlib.contextmanager
def sharing(c: Context, peers: Peers, admission: Admission[Any], pools: list[Any]) -> Iterator[None]:
    """Within the block, `admission` has only the room in these pools that is this scheduler's."""

    def room(pool: Any) -> int:
        return int(pool.slots - admission.used["pool", pool.name])

    admission.hold(_OCCUPIED, peers.lock(pools))
    contested = [pool for pool in pools if peers.waiting_for(pool.name)]
    best, reserved = admission.best_for([("pool", pool.name) for pool in contested]), []
    for pool in contested:
        left, mine = room(pool), best.get(("pool", pool.name))
        for rank, slots, _ in peers.waiting_for(pool.name):
            if mine and rank < mine[0] and slots <= left:
                reserved.append(Need(("pool", pool.name), slots))
                left -= slots
    admission.hold(_RESERVED, tuple(reserved))
    yield
    admission.hold(_RESERVED)
    for peer in {peer for pool in contested for _, slots, peer in peers.waiting_for(pool.name) if slots <= room(pool)}:
        peers.offer_slots(peer)
    waiting: dict[Any, Any] = admission.best_for([("pool", pool.name) for pool in pools if peers.wants])
    peers.publish(pools={limit[1]: wanted for limit, wanted in waiting.items()})
