"""Finding the checkout of array-api-tests, and checking that it is the pinned one."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Final

REPOSITORY: Final = "https://github.com/data-apis/array-api-tests"
SUITE_COMMIT: Final = "55fcc60179efa2680ddd6cd926ddf17b83530e2b"
# The suite reads signatures and special cases from the standard's text, in its folder array-api.
STANDARD_COMMIT: Final = "5f847a3858875c682ae901aa22b0413bf24be9da"


class CheckoutError(Exception):
    """The checkout is missing, changed, or at another commit."""


def location() -> Path:
    """Where the checkout should be."""
    return Path(os.environ.get("ARRAY_API_TESTS_DIR") or "~/.cache/mlxidx/array-api-tests").expanduser().resolve()


def head(folder: Path) -> str | None:
    """The commit that `folder` has checked out. It is read from files, for git may not be installed."""
    git = folder / ".git"
    if git.is_file():  # A submodule holds only the path of its git directory.
        git = folder / git.read_text().removeprefix("gitdir:").strip()
    if not (git / "HEAD").is_file():
        return None
    name = (git / "HEAD").read_text().strip()
    if not name.startswith("ref: "):
        return name
    name = name.removeprefix("ref: ")
    if (git / name).is_file():
        return (git / name).read_text().strip()
    packed = git / "packed-refs"
    lines = packed.read_text().splitlines() if packed.is_file() else []
    return next((line.split()[0] for line in lines if line.endswith(f" {name}")), None)


def _edited(folder: Path) -> list[str]:
    """The Python files that differ from the commit, as far as git is there to tell."""
    if not shutil.which("git"):
        return []
    command = ["git", "--no-optional-locks", "-c", "core.fileMode=false", "status", "--porcelain", "-uno", "--", "*.py"]
    status = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return [line[3:] for line in status.stdout.splitlines()]


def _git_lines(root: Path) -> str:
    suite, standard = shlex.quote(str(root)), shlex.quote(str(root / "array-api"))
    lines = [
        f"git -C {suite} fetch origin" if head(root) else f"git clone {REPOSITORY} {suite}",
        f"git -C {suite} checkout {SUITE_COMMIT}",
        f"git -C {suite} submodule update --init",
        f"git -C {standard} checkout {STANDARD_COMMIT}",
    ]
    return "\n".join(f"    {line}" for line in lines)


def verified() -> Path:
    """The checkout. Raises `CheckoutError`, with the remedy, unless it is exactly the pinned one."""
    root = location()
    for folder, pinned in (root, SUITE_COMMIT), (root / "array-api", STANDARD_COMMIT):
        found = head(folder)
        if found != pinned:
            problem = f"{folder} is at {found[:7]}, not {pinned[:7]}" if found else f"there is no checkout in {folder}"
            raise CheckoutError(f"{problem}. Set ARRAY_API_TESTS_DIR, or run:\n{_git_lines(root)}")
        if edited := _edited(folder):
            raise CheckoutError(f"the suite must not be patched, but {folder} has changes to {', '.join(edited)}")
    return root
