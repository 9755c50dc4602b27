"""Writes the fuzzers' first inputs into FOLDER/TARGET/. Each is a sound file of its kind."""

import shutil
import sys
from pathlib import Path

import binary
import hdf5
import texts

TARGETS = {
    "images": binary.images,
    "detectors": binary.detectors,
    "chunks": binary.chunks,
    "arrays": binary.arrays,
    "tables": texts.tables,
    "settings": texts.settings,
    "code": texts.code,
    "hdf5": hdf5.scripts,
}

for target, seeds in TARGETS.items():
    folder = Path(sys.argv[1], target)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, (parser, content) in enumerate(seeds()):
        data = content.encode() if isinstance(content, str) else content
        (folder / f"{number:02}-{parser}").write_bytes(f"{parser}\n".encode() + data)
