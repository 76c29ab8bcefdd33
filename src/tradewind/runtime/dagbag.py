"""`DagBag`: the DAGs of a folder, loaded into this process. It is what teams' tests of their DAG files begin with."""

import os
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from tradewind.config import author_settings
from tradewind.model.code import path_of
from tradewind.runtime import plugins
from tradewind.runtime.live_files import load_file
from tradewind.runtime.tracebacks import describe
from tradewind.sdk.dag import DAG
from tradewind.sdk.exceptions import AirflowDagDuplicatedIdException
from tradewind.sdk.logs import LoggingMixin
from tradewind.sdk.unset import NOTSET


class FileLoadStat(NamedTuple):
    file: str
    duration: timedelta
    dag_num: int
    task_num: int
    dags: str
    warning_num: int = 0


class DagBag(LoggingMixin):
    """It always reads files, and never includes examples. The options that Airflow has for those are passed over."""

    def __init__(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        include_examples: object = False,
        safe_mode: Any = NOTSET,
        read_dags_from_db: bool = False,
        *,
        collect_dags: bool = True,
        bundle_path: Path | None = None,
        **options: object,
    ) -> None:
        super().__init__()
        self.dag_folder = dag_folder or bundle_path or str(author_settings().code_folders["dags"])
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        self.dagbag_stats: list[FileLoadStat] = []
        self.captured_warnings: dict[str, tuple[str, ...]] = {}
        self.dag_warnings: set[object] = set()
        self._changed_at: dict[str, int] = {}
        if collect_dags:
            self.collect_dags(safe_mode=safe_mode)

    def size(self) -> int:
        return len(self.dags)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def get_dag(self, dag_id: str, session: object = None) -> DAG | None:
        return self.dags.get(dag_id)

    def collect_dags(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        only_if_updated: bool = True,
        include_examples: object = False,
        safe_mode: Any = NOTSET,
    ) -> None:
        given = os.path.expanduser(dag_folder or self.dag_folder)
        top, stats = os.path.abspath(given), []
        if os.path.isdir(top) and top not in sys.path:
            sys.path.append(top)
        with plugins.borrowed():
            for path in self._dag_files(top, safe_mode):
                began = time.perf_counter()
                name = given.rstrip("/") + path.removeprefix(top)  # As it was given, which may be relative.
                found = self._process(path, name, only_if_updated)
                took, tasks = timedelta(seconds=time.perf_counter() - began), sum(len(dag.tasks) for dag in found)
                name = name.removeprefix(str(author_settings().code_folders["dags"]))
                stats.append(FileLoadStat(name, took, len(found), tasks, str([dag.dag_id for dag in found])))
        self.dagbag_stats = sorted(stats, key=lambda stat: stat.duration, reverse=True)

    def process_file(
        self, filepath: str | os.PathLike[str] | None, only_if_updated: bool = True, safe_mode: Any = True
    ) -> list[DAG]:
        if not (filepath and os.path.isfile(filepath)):
            return []
        with plugins.borrowed():
            paths = self._dag_files(os.path.abspath(filepath), safe_mode)
            return [dag for path in paths for dag in self._process(path, os.fspath(filepath), only_if_updated)]

    def bag_dag(self, dag: DAG, root_dag: object = None) -> None:
        dag.validate()
        if (other := self.dags.get(dag.dag_id)) and other.fileloc != dag.fileloc:
            raise AirflowDagDuplicatedIdException(
                f"DAG id {dag.dag_id!r} is also defined in {other.fileloc}: rename one"
            )
        self.dags[dag.dag_id] = dag

    def dagbag_report(self) -> str:
        lines = [f"{one.file}: {one.dag_num} DAGs, {one.task_num} tasks, {one.duration}" for one in self.dagbag_stats]
        return "\n".join([f"{self.size()} DAGs in {self.dag_folder}", *lines])

    def _dag_files(self, top: str, safe_mode: Any) -> list[str]:
        """Those that the DAG processor would parse."""
        from tradewind.parsing.folders import Folders

        settings = author_settings()
        if safe_mode is not NOTSET:
            settings = replace(settings, core=replace(settings.core, dag_discovery_safe_mode=bool(safe_mode)))
        folders, is_file = Folders(settings), os.path.isfile(top)
        folders.roots = {"dags": Path(top).parent if is_file else Path(top)}
        folders.scan([f"dags/{os.path.basename(top)}"] if is_file else None)
        for name in folders.problems:
            if problem := folders.problem_with(name):
                self.import_errors[path_of(name, folders.roots)] = problem
        return [path_of(name, folders.roots) for name in folders.files if folders.is_dag_file(name)]

    def _process(self, path: str, name: str, only_if_updated: bool) -> list[DAG]:
        changed_at = os.stat(path).st_mtime_ns
        if only_if_updated and self._changed_at.get(path) == changed_at:
            return []
        self._changed_at[path] = changed_at
        self.import_errors.pop(name, None)
        bagged = []
        try:
            for dag in load_file(path).values():
                self.bag_dag(dag)
                bagged.append(dag)
                try:
                    dag.resolve_template_files()
                except Exception as error:  # The task would fail, but its file loads.
                    self.log.warning("DAG %s: %s", dag.dag_id, error)
        except (Exception, SystemExit) as error:
            self.import_errors[name] = describe(error, path)
        return bagged


def check_cycle(dag: DAG) -> None:
    dag.check_cycle()
