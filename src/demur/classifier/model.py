"""A trained model, and its folder of safetensors and JSON. Loading runs no code."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from demur.abstention.novelty import NoveltyIndex
from demur.abstention.policy import Policy
from demur.abstention.search import TuningResult
from demur.abstention.structure import Dependency
from demur.base.errors import InputError
from demur.base.files import replacing_folder
from demur.classifier.predictions import Columns
from demur.classifier.predictor import Predictor
from demur.classifier.training_set import Classes
from demur.corpus.table import name_key
from demur.models.linear import LinearModel
from demur.models.mtcnn.device import choose_device
from demur.models.mtcnn.network import Ensemble, Mtcnn
from demur.models.mtcnn.settings import TrainingSettings
from demur.text.tokens import Vocabulary

FORMAT = 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
_LAYOUT_KEYS = {"group": "group", "text": "text_column", "id": "id_column"}


@dataclass(frozen=True)
class Fingerprints:
    """Salted hashes of the training reports, by which to recognise them."""

    salt: str
    hashes: np.ndarray  # sorted

    @classmethod
    def of(cls, digests: np.ndarray) -> "Fingerprints":
        salt = hashlib.sha256(digests.tobytes()).hexdigest()[:32]  # unique to the corpus
        return cls(salt, np.unique(_salted(digests, salt)))

    def match(self, digests: np.ndarray) -> np.ndarray:
        salted = _salted(digests, self.salt)
        return self.hashes.take(np.searchsorted(self.hashes, salted), mode="clip") == salted


@dataclass(frozen=True)
class Model:
    classes: Classes
    recipe: TrainingSettings
    predictor: Predictor
    dependencies: list[Dependency]
    trained_on: Fingerprints
    synthetic: bool
    layout: dict[str, str]  # the training file's `text`, `id` and `group` columns, where named
    curves: dict[str, list[dict[str, float]]]  # each network's figures, by epoch
    policy: Policy | None = None  # None until it is tuned
    outcomes: dict[str, TuningResult] | None = None  # by task, and "auto" for the whole report

    @cached_property
    def id(self) -> str:
        """A checksum of everything that is stored."""
        return _checksum(self._manifest(), self._tensors())

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.classes)

    def task_named(self, name: str | None) -> str:
        """The model's spelling of a task. A model with only one needs no name."""
        tasks = list(self.classes)
        if name is None and len(tasks) > 1:
            raise InputError(f"Name the task (--task), one of {', '.join(tasks)}.")
        for task in sorted(tasks, key=lambda task: task != name):
            if name is None or name_key(task) == name_key(name):
                return task
        raise InputError(f"The model has no task '{name}'; it has {', '.join(tasks)}.")

    def task_index(self, task: str) -> int:
        return list(self.classes).index(self.task_named(task))

    def outputs(self, task: str) -> slice:
        """Where a task's classes stand among the network's outputs."""
        return self.predictor.outputs[self.task_index(task)]

    def save(self, path: Path | str, inputs: tuple[Path | str, ...] = ()) -> None:
        with replacing_folder(path, marker=MANIFEST, inputs=inputs) as folder:
            (folder / WEIGHTS).write_bytes(safetensors.torch.save(self._tensors()))
            manifest = json.dumps({"id": self.id} | self._manifest(), indent=1)
            (folder / MANIFEST).write_text(manifest + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path | str, device: str = "auto") -> "Model":
        folder, where = Path(path), choose_device(device)
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{path} is not a model: it has no {MANIFEST}.")
        try:
            saved = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
            if saved["format"] > FORMAT:
                raise InputError(
                    f"The model {path} has format {saved['format']}, which is newer than this "
                    f"release's {FORMAT}: upgrade demur."
                )
            tensors, identity = safetensors.torch.load_file(folder / WEIGHTS), saved.pop("id")
            if identity != _checksum(saved, tensors):
                raise ValueError
        except InputError:
            raise
        except PermissionError:
            raise InputError(f"The model {path} can't be read: permission denied.") from None
        except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError):
            raise InputError(f"The model {path} is damaged: restore or retrain it.") from None
        model = _assemble(saved, tensors, where)
        vars(model)["id"] = identity
        return model

    def _manifest(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "synthetic": self.synthetic,
            "group": None,
            **{_LAYOUT_KEYS[role]: column for role, column in sorted(self.layout.items())},
            "outcomes": self.outcomes
            and {name: asdict(each) for name, each in self.outcomes.items()},
            "recipe": asdict(replace(self.recipe, device="auto")),
            "classes": self.classes,
            "dependencies": [asdict(dependency) for dependency in self.dependencies],
            "policy": self.policy and asdict(self.policy),
            "curves": self.curves,
            "salt": self.trained_on.salt,
            "words": self.predictor.network.vocabulary.words,
        }

    def _tensors(self) -> dict[str, torch.Tensor]:
        predictor = self.predictor
        parts = {f"network{i}": net.state_dict() for i, net in enumerate(predictor.network.members)}
        parts |= {
            "second_opinion": vars(predictor.second_opinion),
            "references": vars(predictor.references),
        }
        tensors = {
            f"{part}.{name}": tensor.cpu().contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
            if not name.startswith("_")
        }
        hashes = {
            "word_keys": predictor.network.vocabulary.keys,
            "fingerprints": self.trained_on.hashes,
        }
        return tensors | {
            name: torch.tensor(array.view(np.int64)) for name, array in hashes.items()
        }


def _assemble(
    saved: dict[str, Any], tensors: dict[str, torch.Tensor], device: torch.device
) -> Model:
    def part(prefix: str, to: torch.device | str = device) -> dict[str, torch.Tensor]:
        names = (name for name in tensors if name.startswith(prefix + "."))
        return {name.removeprefix(prefix + "."): tensors[name].to(to) for name in names}

    recipe = TrainingSettings(**saved["recipe"] | {"device": str(device)})
    vocabulary = Vocabulary(saved["words"], tensors["word_keys"].numpy().view(np.uint64))
    sizes = [len(classes) for classes in saved["classes"].values()]
    outputs = sum(sizes) + len(sizes) * (recipe.mode == "joint")
    members = []
    for index in range(recipe.networks):
        members.append(Mtcnn(len(vocabulary.keys), recipe.dim, recipe.filters, outputs).to(device))
        members[-1].requires_grad_(False).load_state_dict(part(f"network{index}"))
    witnesses = LinearModel(**part("second_opinion", "cpu")), NoveltyIndex(**part("references"))
    return Model(
        saved["classes"],
        recipe,
        Predictor(Ensemble(vocabulary, members), sizes, *witnesses),
        [Dependency(**dependency) for dependency in saved["dependencies"]],
        Fingerprints(saved["salt"], tensors["fingerprints"].numpy()),
        saved["synthetic"],
        {role: saved[key] for role, key in _LAYOUT_KEYS.items() if saved.get(key)},
        saved["curves"],
        saved["policy"] and Policy.from_json(saved["policy"]),
        saved["outcomes"]
        and {name: TuningResult(**each) for name, each in saved["outcomes"].items()},
    )


def _checksum(manifest: dict[str, Any], tensors: dict[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(manifest).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()[:12]


def _salted(digests: np.ndarray, salt: str) -> np.ndarray:
    hashes = (hashlib.blake2b(each.tobytes(), key=salt.encode(), digest_size=8) for each in digests)
    return np.frombuffer(b"".join(each.digest() for each in hashes), np.int64)
