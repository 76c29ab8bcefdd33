from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tradewind.rules.admission import Admission, Need

LIMITS = "abc"
needs = st.dictionaries(st.sampled_from(LIMITS), st.integers(1, 2), min_size=1).map(
    lambda slots: tuple(Need(*pair) for pair in sorted(slots.items()))
)
steps = st.one_of(
    st.tuples(st.just("enqueue"), st.integers(0, 5), needs),
    st.tuples(st.sampled_from(["release", "withdraw"]), st.integers(0, 30), st.none()),
    st.tuples(st.just("resize"), st.sampled_from(LIMITS), st.integers(0, 4)),
)


@given(st.lists(st.lists(steps, min_size=1, max_size=5), min_size=5, max_size=40))
def test_it_always_admits_the_best_item_that_fits_and_never_exceeds_a_limit(rounds):
    capacity = dict.fromkeys(LIMITS, 2)
    admission, waiting, holding, count = Admission(capacity.get), {}, {}, 0
    for changes in rounds:
        for step, first, second in changes:
            if step == "enqueue":
                count += 1
                waiting[count] = (first, count), second
                admission.enqueue(count, *waiting[count])
            elif step == "release" and holding:
                admission.hold(item := list(holding)[first % len(holding)])
                del holding[item]
            elif step == "withdraw" and waiting:
                admission.withdraw(item := list(waiting)[first % len(waiting)])
                del waiting[item]
            elif step == "resize":
                capacity[first] = second
                admission.reopen(first)
        while True:
            used = sum((Counter(dict(held)) for held in holding.values()), Counter())
            fitting = [i for i, (_, wants) in waiting.items() if all(used[x] + n <= capacity[x] for x, n in wants)]
            best = min(fitting, key=lambda item: waiting[item][0], default=None)
            assert admission.admit() == best
            if best is None:
                break
            holding[best] = waiting.pop(best)[1]
