"""Builds the bundle that Claude Desktop installs: `python packaging/bundle.py [FOLDER]`.

A bundle is a zip file. It holds the source, and the host installs the dependencies with uv.
"""

import json
import runpy
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(folder: Path) -> Path:
    version = runpy.run_path(str(ROOT / "src/pkb/__init__.py"))["__version__"]
    manifest = json.loads((ROOT / "packaging/manifest.json").read_text("utf-8")) | {"version": version}
    source = [path for path in (ROOT / "src/pkb").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(bundle := folder / f"pkb-{version}.mcpb", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        for path in [ROOT / "pyproject.toml", ROOT / "README.md", *ROOT.glob("LICENSE*"), *sorted(source)]:
            archive.write(path, path.relative_to(ROOT))
    return bundle


if __name__ == "__main__":
    print(build(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
