"""A site from before owners and review."""

import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests import releases
from tests.support.servers import ROOT


def test_an_upgraded_site_behaves_as_before_until_someone_sets_an_owner(tmp_path):
    kept = Path(__file__).parent / "0.1.0"
    (tmp_path / "db.sqlite3").write_bytes(lzma.decompress((kept / "db.sqlite3.xz").read_bytes()))
    shutil.copytree(kept / "uploads", tmp_path / "uploads")
    command = [sys.executable, "-m", "tests.releases.teams"]
    subprocess.check_call(command, cwd=ROOT, env=os.environ | releases.environment(tmp_path))
