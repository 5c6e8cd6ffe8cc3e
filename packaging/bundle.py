"""Builds the bundle that Claude Desktop installs: `python packaging/bundle.py [FOLDER]`.

A bundle is a zip file. It holds the source, and the host installs Python and the dependencies with uv.
"""

import json
import re
import runpy
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = "3.13"
"""The newest for which onnxruntime has wheels for Intel Macs and macOS 13."""


def build(folder: Path) -> Path:
    version = runpy.run_path(str(ROOT / "src/pkb/__init__.py"))["__version__"]
    manifest = json.loads((ROOT / "packaging/manifest.json").read_text("utf-8")) | {"version": version}
    source = [path for path in (ROOT / "src/pkb").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(bundle := folder / f"pkb-{version}.mcpb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        archive.writestr("pyproject.toml", pinned_project())
        archive.writestr(".python-version", f"{PYTHON}\n")
        for path in [ROOT / "README.md", *ROOT.glob("LICENSE*"), *sorted(source)]:
            archive.write(path, path.relative_to(ROOT))
    return bundle


def pinned_project() -> str:
    """The pins are constraints, since a lock file would also fix the registry that they come from."""
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    project = re.sub(r"(?m)^requires-python = .*", f'requires-python = "=={PYTHON}.*"', project)
    pins = json.dumps((ROOT / "constraints.txt").read_text("utf-8").splitlines(), indent=4)
    return f"{project}\n[tool.uv]\nconstraint-dependencies = {pins}\nbuild-constraint-dependencies = {pins}\n"


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
