import ast
import re
import shutil
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from build import ProjectBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
DEPENDENCIES = [Requirement(line) for line in [*PYPROJECT["project"]["dependencies"], *EXTRAS["ray"]]]
FOLDERS = [marker.parent for marker in ROOT.glob("*/__init__.py")]
FILES = [
    file
    for folder in FOLDERS
    for file in folder.rglob("*")
    if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith(".")
]


def test_the_wheel_is_pure_python_and_holds_every_source_file(tmp_path):
    source = tmp_path / "source"  # a copy, so that an old build/ cannot fill in what is missing
    for file in [*FILES, *(ROOT / name for name in ("pyproject.toml", "README.md", "LICENSE"))]:
        (source / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, source / file.relative_to(ROOT))
    with zipfile.ZipFile(ProjectBuilder(source).build("wheel", tmp_path)) as wheel:
        assert wheel.filename.endswith("py3-none-any.whl")
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {f"surefoot/{file.relative_to(ROOT)}" for file in FILES}


def test_the_dependencies_are_what_the_source_imports():
    modules = {"matplotlib", "pandas"}  # for the code that the assistant runs
    for file in (file for file in FILES if file.suffix == ".py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    imported = {canonicalize_name(providers[module][0]) for module in modules - sys.stdlib_module_names}
    assert imported == {canonicalize_name(requirement.name) for requirement in DEPENDENCIES}


def test_every_dependency_is_pinned_within_its_range():
    text = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    pins = dict(re.findall(r"^([\w-]+)==([\w.]+)(?:;|$)", text, re.MULTILINE))  # no local tags such as +cpu
    tools = map(Requirement, EXTRAS["dev"])
    for requirement in [*DEPENDENCIES, *tools]:
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier
