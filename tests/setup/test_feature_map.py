import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_feature_names_code_and_a_test_that_exist():
    rows = re.findall(
        r"(?m)^\| (?!Feature)(.+) \| (.+) \| (.+) \|$", (ROOT / "docs/mcp-features.md").read_text("utf-8")
    )
    assert len(rows) > 20
    for feature, code, test in rows:
        files = re.findall(r"`(.+?)`", code)
        assert files and all((ROOT / "src/pkb" / file).is_file() or (ROOT / file).is_file() for file in files), feature
        module, name = test.strip("`").split("::")
        assert f"def {name}(" in (ROOT / "tests" / module).read_text("utf-8"), feature
