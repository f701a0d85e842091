import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import jupyter_agent

# Run by a throwaway environment's Python, which borrows this one's libraries.
INSTALL = """
import importlib.util, pathlib, sys
if sys.argv[1] == "uv":
    sys.modules["pip"] = None
from tests.support.workbench import Workbench
bench = Workbench(pathlib.Path.cwd(), pathlib.Path.cwd() / "home")
print(bench.call("install_package", "once", name="tiny-sample").text)
print(bench.call("install_package", "once", name="absent-sample").summary)
import tiny_sample
print(tiny_sample.__file__.startswith(sys.prefix), bench.undo().left)
"""


@pytest.mark.parametrize(
    "name",
    ["-e .", "--upgrade", "a b", "a --pre", "git+https://example.invalid/a", "./a", "a/b", ".", "",
     "a @ file:///a", "a.whl", "a.tar.gz", "a.zip[x]", "a;b", "a\n", "pаndas"],
)  # fmt: skip
def test_anything_but_one_name_is_refused(bench, name):
    assert bench.call("install_package", name=name).outcome == "refused"


@pytest.mark.parametrize("name", ["seaborn", "zope.interface", "dask[dataframe]>=2024.1,<2030"])
def test_an_install_always_asks_with_the_exact_name(bench, name):
    bench.set(approve="all")
    assert bench.call("install_package", "deny", name=name).outcome == "denied"
    assert bench.cards[0].body == name
    assert [choice.key for choice in bench.cards[0].choices] == ["once", "deny"]


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_package_goes_into_the_kernels_own_environment(tmp_path, workspace, installer):
    import sysconfig
    import venv

    tools = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if installer == "uv" and not shutil.which("uv", path=tools):
        pytest.skip("uv is not installed")
    if installer == "pip":
        pytest.importorskip("pip")
    with zipfile.ZipFile(tmp_path / "tiny_sample-1.0-py3-none-any.whl", "w") as wheel:
        info = "tiny_sample-1.0.dist-info"
        wheel.writestr("tiny_sample.py", "")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: tiny-sample\nVersion: 1.0")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    venv.create(tmp_path / "env", symlinks=True)
    borrowed = [sysconfig.get_path("purelib"), str(Path(jupyter_agent.__file__).parents[1])]
    next((tmp_path / "env").glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(
        "\n".join(borrowed)
    )
    (workspace / "pip.py").write_text("raise SystemExit('the workspace stood in for pip')")
    (tmp_path / "uv.toml").write_text("no-index = true")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "PIP_CONFIG_FILE": os.devnull}
    offline |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(tmp_path), "UV_NO_CACHE": "1"}
    offline |= {"UV_CONFIG_FILE": str(tmp_path / "uv.toml")}
    ran = subprocess.run(
        [tmp_path / "env/bin/python", "-P", "-c", INSTALL, installer],
        cwd=workspace, env={"PATH": tools, "HOME": str(tmp_path)} | offline,
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert ran.stdout.splitlines() == [
        "Installed tiny-sample 1.0.",
        "absent-sample could not be installed.",
        "True ('the installation of tiny-sample',)",
    ], ran.stderr
