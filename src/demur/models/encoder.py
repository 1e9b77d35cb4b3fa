"""A pretrained sentence encoder, which is frozen and kept whole in the model's folder."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from demur.base.errors import InputError
from demur.base.sources import checksum

BATCH = 64


@dataclass(frozen=True)
class EncoderRecord:
    """As the manifest has it."""

    name: str
    revision: str | None  # its commit, if it was downloaded
    files: dict[str, str]  # the checksum of each


class Encoder:
    def __init__(self, name: str, revision: str | None, module: Any) -> None:
        self.name, self.revision, self._module = name, revision, module

    @classmethod
    def fetch(cls, source: str, device: str) -> "Encoder":
        """From a folder, or by `NAME` or `NAME@REVISION` from the Hugging Face Hub."""
        if Path(source).is_dir():
            return cls(Path(source).resolve().name, None, _open(source, device, local=True))
        name, _, revision = source.partition("@")
        if Path(name).is_absolute() or name.startswith((".", "~")) or name.count("/") > 1:
            raise InputError(f"The encoder's folder {source} does not exist.")
        module = _open(name, device, local=False, revision=revision or None)
        return cls(name, module.model_card_data.base_model_revision or revision or None, module)

    @classmethod
    def load(cls, folder: Path, record: EncoderRecord, device: str) -> "Encoder":
        """It never reaches the network."""
        for name, expected in record.files.items():
            if not (folder / name).is_file() or checksum([folder / name]) != expected:
                raise InputError(f"The encoder in {folder} is damaged: copy the whole model again.")
        return cls(record.name, record.revision, _open(str(folder), device, local=True))

    def save(self, folder: Path) -> EncoderRecord:
        self._module.save(str(folder), create_model_card=False)
        files = sorted(filter(Path.is_file, folder.rglob("*")))
        checksums = {path.relative_to(folder).as_posix(): checksum([path]) for path in files}
        return EncoderRecord(self.name, self.revision, checksums)

    def embed(self, texts: list[str]) -> Tensor:
        """(texts, dimensions) unit vectors, on the CPU. It reads only a long text's beginning."""
        if not texts:
            return torch.zeros(0, self._module.get_embedding_dimension())
        vectors = self._module.encode(
            texts, batch_size=BATCH, normalize_embeddings=True, show_progress_bar=False
        )
        return torch.from_numpy(vectors).float()


def _open(source: str, device: str, local: bool, revision: str | None = None) -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError("An encoder needs demur installed with the extra 'encoder'.") from None
    disable_progress_bar()
    logging.getLogger("sentence_transformers").setLevel(logging.WARNING)
    try:
        return SentenceTransformer(
            source,
            device=device,
            revision=revision,
            local_files_only=local,
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        cause = "it needs code of its own" if "trust_remote_code" in str(error) else ""
        where = "read as a sentence-transformers model" if local else "found or downloaded"
        raise InputError(
            f"The encoder {source} can't be {'used: ' + cause if cause else where}."
        ) from None
