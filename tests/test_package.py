import re
import subprocess
import sys
from pathlib import Path

import pytest

import sotopia_env

ROOT = Path(__file__).parents[1]
HEAVY = ("torch", "transformers", "litellm", "shap", "pandas", "ray", "scipy", "aiohttp")
# Game pages show single steps, and the page on writing a game has a test of its own.
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


@pytest.mark.parametrize(
    "code",
    [
        "import sotopia_env; sotopia_env.env().reset()",
        "from sotopia_env.cli import main; main(['--help'], standalone_mode=False)",
    ],
)
def test_nothing_heavy_is_imported(code):
    check = f"{code}; import sys; print([name for name in {HEAVY} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).splitlines()[-1] == "[]"


def test_every_public_name_exists():
    assert all(getattr(sotopia_env, name).__name__ == name for name in sotopia_env.__all__)


def test_a_missing_extra_gives_its_install_line(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from sotopia_env.cli import main; main(['demo'])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert "pip install '.[local]'" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M):
        exec(compile(block, page.name, "exec"), names)
    assert capsys.readouterr().out
