import subprocess
import sys

import pytest

HEAVY = ("torch", "transformers", "litellm", "shap", "pandas", "ray", "scipy", "aiohttp")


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


def test_a_missing_extra_gives_its_install_line(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from sotopia_env.cli import main; main(['demo'])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert "pip install 'sotopia-env[train]'" in result.stderr and "Traceback" not in result.stderr
