"""A model's folder of JSON and safetensors. Loading it runs no code."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from demur.abstention.certificate import Certificate
from demur.abstention.structure import Dependency
from demur.base.errors import InputError
from demur.base.files import replacing_folder
from demur.base.records import from_plain, to_plain
from demur.classifier.fingerprints import Fingerprints
from demur.classifier.holds import HoldRules
from demur.classifier.migrations import from_format_1
from demur.classifier.model import Model
from demur.classifier.predictor import Predictor
from demur.classifier.settings import SearchTrial, TrainingSettings
from demur.models.encoder import Encoder, EncoderRecord
from demur.models.mtcnn.device import choose_device
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.text.near_duplicates import SKETCH
from demur.text.tokens import Vocabulary

FORMAT = 2
MANIFEST, WEIGHTS, CERTIFICATE = "model.json", "weights.safetensors", "certificate.json"
ENCODER = "encoder"  # a folder
# Settings that are about one machine. The model holds the files' content instead.
UNSTORED: dict[str, Any] = {
    "device": AUTO_DEVICE,
    "holds": None,
    "valid_pairs": None,
    "encoder": None,
}
Json = dict[str, Any]


def save_model(model: Model, path: Path | str, inputs: Iterable[Path | str] = ()) -> None:
    vocabulary = model.predictor.network.vocabulary
    hashes = {
        "word_keys": vocabulary.keys,
        "fingerprints": model.trained_on.hashes,
        "masked_fingerprints": model.trained_on.masked_hashes,
        "sketches": model.trained_on.sketches.ravel(),
    }
    tensors = model.predictor.tensors()
    tensors |= {
        name: torch.tensor(array.view(np.int64)) for name, array in hashes.items() if array.size
    }
    manifest = {
        "format": FORMAT,
        "weights_id": model.weights_id,
        "synthetic": model.synthetic,
        "columns": model.columns,
        "settings": replace(model.settings, **UNSTORED),
        "search": model.search,
        "hold_rules": model.hold_rules,
        "classes": model.class_names,
        "label_types": model.label_types,
        "dependencies": model.dependencies,
        "curves": model.curves,
        "salt": model.trained_on.salt,
        "words": vocabulary.words,
    }
    with replacing_folder(path, marker=MANIFEST, inputs=inputs) as folder:
        manifest["encoder"] = model.encoder and model.encoder.save(folder / ENCODER)
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(tensors))
        _write(folder / MANIFEST, to_plain(manifest), tensors)
        # An untuned model writes an empty one, which replaces any that the folder had.
        _write(folder / CERTIFICATE, to_plain(model.certificate) or {}, {})


def load_model(path: Path | str, device: str = AUTO_DEVICE) -> Model:
    folder, device = Path(path), str(choose_device(device))
    try:
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{path} is not a model: it has no {MANIFEST}.")
        manifest, tensors, certificate = _read_folder(folder)
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"The model {path} can't be read: permission denied.") from None
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError):
        raise InputError(f"The model {path} is damaged: restore or retrain it.") from None
    if certificate and certificate["weights_id"] != manifest["weights_id"]:
        raise InputError(f"The {CERTIFICATE} in {path} was issued for another model's weights.")
    settings = TrainingSettings.of(manifest["settings"] | {"device": device})
    vocabulary = Vocabulary(manifest["words"], tensors["word_keys"].numpy().view(np.uint64))
    class_counts = [len(classes) for classes in manifest["classes"].values()]
    record: Any = manifest.get("encoder")
    return Model(
        manifest["weights_id"],
        manifest["classes"],
        settings,
        Predictor.from_tensors(tensors, vocabulary, class_counts, settings),
        [from_plain(Dependency, each) for each in manifest["dependencies"]],
        _fingerprints(manifest["salt"], tensors),
        manifest["synthetic"],
        manifest["columns"],
        manifest["curves"],
        manifest["label_types"],
        from_plain(Certificate, certificate) if certificate else None,
        from_plain(HoldRules, manifest.get("hold_rules", {})),
        record and Encoder.load(folder / ENCODER, from_plain(EncoderRecord, record), device),
        [from_plain(SearchTrial, each) for each in manifest.get("search", [])],
    )


def content_checksum(content: Any, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().data)
    return digest.hexdigest()[:12]


def _fingerprints(salt: str, tensors: dict[str, Tensor]) -> Fingerprints:
    """Empty ones are not stored, and format 1 has only the first."""
    names, none = ("fingerprints", "masked_fingerprints", "sketches"), torch.zeros(0).long()
    whole, masked, sketches = (tensors.get(name, none).numpy() for name in names)
    return Fingerprints(salt, whole, masked, sketches.view(np.uint32).reshape(-1, SKETCH))


def _read_folder(folder: Path) -> tuple[Json, dict[str, Tensor], Json]:
    """The manifest, the tensors and the certificate, verified and in the current format."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise InputError(
            f"The model {folder} has format {manifest['format']}, which is newer than this "
            f"release's {FORMAT}: upgrade demur."
        )
    tensors = safetensors.torch.load_file(folder / WEIGHTS)
    if manifest["format"] == 1:
        _verify(manifest, tensors, key="id")
        manifest, certificate = from_format_1(manifest)
    elif not (folder / CERTIFICATE).is_file():
        raise InputError(f"The model {folder} has no {CERTIFICATE}: copy the whole folder.")
    else:
        certificate = json.loads((folder / CERTIFICATE).read_bytes())
        _verify(manifest, tensors)
        _verify(certificate, {})
        del certificate["checksum"]
    return manifest, tensors, certificate


def _write(path: Path, content: Json, tensors: dict[str, Tensor]) -> None:
    """The checksum is always of what is written now, whatever was loaded."""
    checked = {"checksum": content_checksum(content, tensors)} | content
    path.write_text(json.dumps(checked, indent=1) + "\n", encoding="utf-8")


def _verify(saved: Json, tensors: dict[str, Tensor], key: str = "checksum") -> None:
    if saved[key] != content_checksum(
        {name: saved[name] for name in saved if name != key}, tensors
    ):
        raise ValueError("the checksum does not match")
