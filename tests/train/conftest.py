import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def mine():
    """`mine.py` in the current folder, as a user would have it."""
    shutil.copy(Path(__file__).with_name("yours.py"), "mine.py")
    yield Path("mine.py")
    sys.modules.pop("mine", None)
    sys.modules["piquet_env._support.plugins"]._named_here.clear()
