"""What a pod's status means for its attempt, in words for the task's owner."""

import re
from typing import NamedTuple

from tradewind.remote.kubernetes.pods import Json

_HOPELESS = (
    "InvalidImageName", "ErrImageNeverPull", "ImageInspectError", "CreateContainerConfigError", "CreateContainerError",
)  # fmt: skip
# Any other failure to pull, such as a registry's rate limit, may pass, and the kubelet keeps trying.
_NO_SUCH_IMAGE = re.compile(r"not found|does not exist|manifest unknown|denied|unauthorized|forbidden", re.IGNORECASE)


class Status(NamedTuple):
    namespace: str
    name: str
    # Whether the task's container has started, and whether all the pod's containers have ended.
    started: bool
    ended: bool
    failed: bool
    # Why the attempt waits, or why it is gone. None while it runs.
    reason: str | None = None
    gone: bool = False
    blameless: bool = False


def of(pod: Json, *, deleted: bool = False) -> Status:
    meta, status = pod["metadata"], pod.get("status", {})
    conditions = {each["type"]: each for each in status.get("conditions", [])}
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    state: Json = next((each.get("state", {}) for each in containers if each["name"] == "base"), {})
    end, ended = state.get("terminated"), status.get("phase") in ("Succeeded", "Failed")
    started = "running" in state or bool(end and end.get("startedAt"))
    known = Status(meta["namespace"], meta["name"], started, ended, failed=not end or end["exitCode"] != 0)

    def saying(what: str, details: Json, *, gone: bool = True, blameless: bool = False) -> Status:
        message = " ".join(details.get("message", "").split())[-1000:]
        reason = f"the pod {known.name} {what}{': ' * bool(message)}{message}"
        return known._replace(reason=reason, gone=gone, blameless=blameless and not started)

    if "running" in state:
        # Even if the pod is deleted or failed: a node that is cut off may still run it. The worker's lease decides.
        return known
    if end or ended or deleted:
        if (disruption := conditions.get("DisruptionTarget", {})).get("status") == "True":
            return saying("was evicted", status if status.get("message") else disruption, blameless=True)
        if cause := status.get("reason"):
            what = "was evicted" if cause == "Evicted" else f"was ended by its node ({cause})"
            return saying(what, status, blameless=cause != "DeadlineExceeded")
        # The task's own container, or else one that had to succeed before it.
        for each in reversed(containers):
            its_end = each.get("state", {}).get("terminated", {})
            if its_end.get("reason") == "OOMKilled" and (each["name"] == "base" or not started):
                return saying(f"ran out of memory (OOMKilled): {_memory(pod, each['name'])}", {})
        if deleted or meta.get("deletionTimestamp"):
            return saying("was deleted", {}, blameless=True)
        for each in status.get("initContainerStatuses", []) if not started else ():
            if (its_end := each.get("state", {}).get("terminated", {})).get("exitCode"):
                return saying(f"did not start, since {each['name']} exited with code {its_end['exitCode']}", its_end)
        code = f" with code {end['exitCode']}" if end else ""
        return saying(f"ended{code} before the task reported an outcome", end or status)
    for each in containers:
        wait = each.get("state", {}).get("waiting", {})
        if (cause := wait.get("reason", "")) in ("ErrImagePull", "ImagePullBackOff"):
            hopeless = bool(_NO_SUCH_IMAGE.search(wait.get("message", "")))
            return saying(f"cannot pull the image {each['image']} ({cause})", wait, gone=hopeless)
        if cause in _HOPELESS:
            return saying(f"cannot start its container {each['name']} ({cause})", wait)
    if (placing := conditions.get("PodScheduled", {})).get("status") == "False":
        return saying("cannot be scheduled", placing, gone=False)
    node = pod["spec"].get("nodeName")
    return saying(f"is starting on {node}" if node else "waits for a node", {}, gone=False)


def _memory(pod: Json, name: str) -> str:
    containers = pod["spec"].get("initContainers", []) + pod["spec"]["containers"]
    limit = next(each for each in containers if each["name"] == name).get("resources", {}).get("limits", {})
    if "memory" in limit:
        return f"raise the limit of {limit['memory']} on its container {name}"
    return f"request more memory for its container {name}"
