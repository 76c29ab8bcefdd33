"""Finding a DAG by its id in the authors' folders, in this process."""

from pathlib import Path

from tradewind.config import Settings
from tradewind.config.spec_files import shared_name
from tradewind.model.code import path_of
from tradewind.model.errors import Invalid, NotFound
from tradewind.parsing.folders import Folders
from tradewind.runtime import guest
from tradewind.runtime.live_files import load_file
from tradewind.runtime.tracebacks import describe
from tradewind.sdk.dag import DAG


class Finder:
    def __init__(self, settings: Settings, only: str | None = None) -> None:
        self._settings, self._only = settings, only
        self._dags: dict[str, DAG] = {}
        self._tried: set[Path] = set()
        self._errors: dict[Path, str] = {}
        guest.take_names(settings)

    def _candidates(self) -> list[Path]:
        if self._only is None:
            folders = Folders(self._settings)
            folders.scan()
            return [Path(path_of(name, folders.roots)) for name in folders.files if folders.is_dag_file(name)]
        path = Path(self._only).expanduser().absolute()
        if not path.exists():
            raise Invalid(f"there is no file {path}")
        if not path.is_dir():
            return [path]
        from tradewind.local.specs import specs_in

        return [*sorted(path.rglob("*.py")), *(Path(file) for file in specs_in(path) if not shared_name(file))]

    def find(self, dag_id: str) -> DAG | None:
        """Files that mention the id are executed first, so that usually only one is."""
        if dag_id not in self._dags:
            contents = {path: path.read_bytes() for path in self._candidates() if path not in self._tried}
            quoted = (f'"{dag_id}"'.encode(), f"'{dag_id}'".encode(), f"def {dag_id}(".encode(), f": {dag_id}".encode())
            for path in sorted(contents, key=lambda path: not any(form in contents[path] for form in quoted)):
                self._execute(path, relevant=dag_id.encode() in contents[path])
                if dag_id in self._dags:
                    break
        return self._dags.get(dag_id)

    def _execute(self, path: Path, relevant: bool) -> None:
        self._tried.add(path)
        try:
            self._dags = load_file(str(path)) | self._dags
        except (Exception, SystemExit) as error:
            self._errors[path] = describe(error, str(path)) if relevant else f"{path}: {type(error).__name__}: {error}"

    def require(self, dag_id: str) -> DAG:
        if dag := self.find(dag_id):
            return dag
        place = self._only or self._settings.code_folders["dags"]
        broken = "".join(f"\n{error}" for error in self._errors.values())
        remedy = f". These files fail to import:{broken}" if broken else ": see `tradewind dags list`"
        raise NotFound(f"there is no DAG {dag_id!r} in {place}{remedy}")
