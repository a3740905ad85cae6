"""Keep each finished run in a folder, so that an interrupted experiment resumes."""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import joblib

import minicaps
from minicaps.data.corpus import Corpus
from minicaps.data.writing import PathLike, check_writable, write_atomically
from minicaps.experiments.runs import Contender, Run
from minicaps.kernels import backend_name
from minicaps.models.catalogue import runs_own_code
from minicaps.recipes import WORD2VEC_METHODS

_CHANGE_NO_RESULT = (
    "recipes.py",
    "cli/",
    "course/",
    "exercises/",
    "visual/",
    "experiments/paper",
    "experiments/report",
    "experiments/compar",
)


@cache
def _code_version() -> str:
    root = Path(minicaps.__file__).parent
    paths = [
        p
        for p in sorted(root.rglob("*"))
        if p.suffix in (".py", ".cu", ".cuh")
        and not p.relative_to(root).as_posix().startswith(_CHANGE_NO_RESULT)
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class KeptRuns:
    """A run is reused only for the same data, settings, seed, backend and minicaps code. With no folder, none is."""

    def __init__(self, folder: PathLike | None, corpus: Corpus) -> None:
        self.folder = None if folder is None else Path(folder)
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            check_writable(self.folder / "run.json")
            parts = [corpus] if corpus.test is None else [corpus, corpus.test]
            self.data = joblib.hash(json.dumps([(c.texts, c.labels, c.max_tokens, c.keep) for c in parts]))

    def find(self, contender: Contender, seed: int) -> Run | None:
        path = self._path(contender, seed)
        return Run(**json.loads(path.read_bytes())) if path and path.exists() else None

    def add(self, contender: Contender, run: Run) -> None:
        if path := self._path(contender, run.seed):
            write_atomically(path, json.dumps(asdict(run)).encode())

    def _path(self, contender: Contender, seed: int) -> Path | None:
        if self.folder is None:
            return None
        if isinstance(contender, str):
            name, settings = contender, {}
        else:
            name, settings = contender.model, contender.get_params() | {"recipe": contender.full_recipe()}
            settings["backend"] = contender.backend or backend_name()
            own_code = runs_own_code(name, settings | dict(contender.architecture or {}))
            if own_code or contender.vectors not in (None, *WORD2VEC_METHODS):
                return None  # we could not tell if that class, function or file had been edited since
        key = joblib.hash(repr((self.data, _code_version(), sorted(settings.items()))))
        return self.folder / f"{name}-{key[:16]}-seed{seed}.json"
