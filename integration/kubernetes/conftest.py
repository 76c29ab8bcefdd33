"""These tests need Kubernetes' own programs: run them with `scripts/test-kubernetes`."""

import pytest

from integration.kubernetes.control_plane import ControlPlane
from integration.kubernetes.kubelet import Kubelet

collect_ignore = ["dags"]


@pytest.fixture(scope="session")
def kubelet(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as plane:
        plane.start()
        with Kubelet(plane, tmp_path_factory.mktemp("node")) as started:
            started.start()
            yield started


@pytest.fixture(scope="session")
def plane(kubelet):
    return kubelet.plane
