"""The meaning of a run, computed the slow way: after every event, everything is counted again from nothing."""

FINAL = {"success", "failed", "upstream_failed", "skipped", "removed"}


def by_rule(rule, states):
    """`states` has an entry for each upstream instance."""
    count, total = states.count, len(states)
    success, skipped, failed = count("success"), count("skipped"), count("failed") + count("upstream_failed")
    done = success + skipped + failed == total
    if not states or rule == "always":
        return "run"
    runs, becomes = {
        "all_success": (success == total, "upstream_failed" if failed else "skipped" if skipped else None),
        "all_failed": (failed == total, "skipped" if success or skipped else None),
        "all_done": (done, None),
        "all_skipped": (skipped == total, "skipped" if success or failed else None),
        "all_done_min_one_success": (done and success, done and ("skipped" if skipped else "upstream_failed")),
        "one_success": (success, done and ("skipped" if skipped == total else "upstream_failed")),
        "one_failed": (failed, done and "skipped"),
        "one_done": (success or count("failed"), done and "skipped"),
        "none_failed": (done and not failed, failed and "upstream_failed"),
        "none_failed_min_one_success": (
            done and success and not failed,
            "upstream_failed" if failed else done and "skipped",
        ),
        "none_skipped": (done and not skipped, skipped and "skipped"),
    }[rule]  # fmt: skip
    return "run" if runs else becomes or None


class NaiveRun:
    def __init__(self, dag):
        self.tasks = {task.task_id: task for task in dag.tasks}
        self.groups = {group.group_id: group for group in dag.groups}
        self.states = {name: {-1: None} for name in self.tasks}
        self.lengths, self.skips = {}, {}
        self.recount_fixed()

    def recount_fixed(self):
        for name, task in self.tasks.items():
            if hasattr(length := self.length_of(task), "count") and not FINAL.issuperset(self.states[name].values()):
                self.resize(name, length.count)

    def length_of(self, task):
        return self.groups[task.group_id].length if task.group_id else task.length

    def above(self, name):
        return {each for direct in self.tasks[name].upstream for each in (direct, *self.above(direct))}

    def seen_from(self, task, index, others):
        states = []
        for other in others:
            instances = self.states[other]
            if task.group_id and self.tasks[other].group_id == task.group_id:
                states.append(instances.get(index, instances.get(-1)))
            else:
                states += instances.values()
        return [state for state in states if state != "removed"]

    def verdict(self, task, index):
        setups = [name for name in self.above(task.task_id) if self.tasks[name].is_setup]
        if task.is_teardown:
            own = [name for name in setups if name in task.upstream]
            between = {name for name in self.above(task.task_id) if self.above(name).intersection(own)}
            if not by_rule("all_done", self.seen_from(task, index, between.union(task.upstream))):
                return None
            return by_rule("one_success", self.seen_from(task, index, own))
        needed = []
        for setup in set(setups).difference(task.upstream):
            teardowns = [name for name, other in self.tasks.items() if other.is_teardown and setup in other.upstream]
            if not teardowns or any(task.task_id in self.above(teardown) for teardown in teardowns):
                needed.append(setup)
        first = "run" if task.trigger_rule == "always" else by_rule("all_success", self.seen_from(task, index, needed))
        return by_rule(task.trigger_rule, self.seen_from(task, index, task.upstream)) if first == "run" else first

    def wanted(self, task):
        """How many instances a mapped task should have, or the state that it gets instead, or None for not yet."""
        length = self.length_of(task)
        if hasattr(length, "count"):
            return length.count
        source = {index: state for index, state in self.states[length.task_id].items() if state != "removed"}
        if not FINAL.issuperset(source.values()):
            return None
        given = [self.lengths.get((length.task_id, index)) for index, state in source.items() if state == "success"]
        given = [count for count in given if count is not None]
        if not self.length_of(self.tasks[length.task_id]):
            return given[0] if given else "skipped" if source[-1] == "skipped" else "upstream_failed"
        has_failed = task.group_id and {"failed", "upstream_failed"} & set(source.values())
        return "upstream_failed" if has_failed and not given else len(given)

    def resize(self, name, count):
        instances, wanted = self.states[name], range(count) or [-1]
        if count and -1 in instances and 0 not in instances:
            instances[0] = instances.pop(-1)
        for index in {*instances, *wanted}:
            if index not in wanted:
                instances[index] = "removed"
            elif instances.get(index) in (None, "removed"):
                instances[index] = None if count else "skipped"

    def is_passed_over(self, name, index):
        branches = [(branch, at) for (branch, at), names in self.skips.items() if name in names and at in (-1, index)]
        return any(self.states[branch].get(at) == "success" for branch, at in branches)

    def advance(self):
        for name, task in self.tasks.items():
            instances = self.states[name]
            self.pass_over(name)
            is_waiting = self.length_of(task) and None in instances.values()
            if is_waiting and (task.group_id or self.verdict(task, -1) == "run"):
                wanted = self.wanted(task)
                if not isinstance(wanted, int):
                    instances.update({index: wanted for index, state in instances.items() if state is None})
                    continue
                self.resize(name, wanted)
                self.pass_over(name)
            for index in [index for index, state in instances.items() if state is None]:
                verdict = self.verdict(task, index)
                instances[index] = "running" if verdict == "run" else verdict

    def pass_over(self, name):
        for index, state in self.states[name].items():
            if state is None and self.is_passed_over(name, index):
                self.states[name][index] = "skipped"

    def flat(self):
        return {(name, index): state for name, instances in self.states.items() for index, state in instances.items()}

    def outcome(self):
        if not FINAL.issuperset(self.flat().values()):
            return "running"
        counted = {name for name, task in self.tasks.items() if not task.is_teardown or task.on_failure_fail_dagrun}
        leaves = [name for name in counted if not any(name in self.tasks[other].upstream for other in counted)]
        failed = any(state in ("failed", "upstream_failed") for name in leaves for state in self.states[name].values())
        return "failed" if failed else "success"
