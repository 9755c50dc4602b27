from pathlib import Path

import pytest

pytest.register_assert_rewrite("installing")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Every test works in a folder of its own, outside the checkout."""
    monkeypatch.chdir(tmp_path)
