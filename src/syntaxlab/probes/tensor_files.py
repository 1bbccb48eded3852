"""Arrays and facts in one file: safetensors, with JSON metadata and a format's version."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from syntaxlab.arrays import Array
from syntaxlab.errors import check_format

DAMAGE = (SafetensorError, KeyError, TypeError, json.JSONDecodeError)
"""What reading some other file raises."""


def packed(tensors: Mapping[str, Array], facts: Mapping[str, Any], version: int) -> bytes:
    contiguous = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
    return save(contiguous, {"syntaxlab": json.dumps({"format": version, **facts})})


def unpacked(data: bytes, version: int, what: str) -> tuple[dict[str, Array], dict[str, Any]]:
    tensors = load(data)
    # safetensors gives the metadata only of a file. It follows the header's length.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    facts = json.loads(header["__metadata__"]["syntaxlab"])
    check_format(facts.pop("format", None), version, what)
    return tensors, facts
