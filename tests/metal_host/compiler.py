"""Check generated Metal source with clang, and build it for the host with g++ and the sanitizers."""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / "build" / "metal-host"
CLANG = shutil.which("clang++-19")  # Without it the source is only run; test_metal.py reports that as a skip.

CHECKS = [
    ["-xc++", "-std=c++14", "-Werror=c++17-extensions"],
    ["-xclcpp", "-cl-std=clc++2021", "--target=spir64", "-cl-no-stdinc"],
]
BUILD = [
    *("g++", "-xc++", "-std=c++17", "-O0", "-g1", "-shared", "-fPIC", "-w", "-fno-strict-aliasing"),
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
]
# clang lets these through, but Metal 3.1 has none of them.
MISSING_IN_METAL = re.compile(r"\bdouble\b|\blong\s+long\b|\[[&=]?\]\s*[({]|[^\x00-\x7f]")

POSITIONS = {
    "thread_position_in_threadgroup": "host::lane",
    "threadgroup_position_in_grid": "host::group",
    "threadgroups_per_grid": "host::groups",
    "thread_position_in_grid": "host::group * host::group_size + host::lane",
}


class Rejected(Exception):
    """The kernel would not compile on Metal, or broke one of its rules."""


def sanitizer_environment():
    """The variables under which Python can load the built kernels."""
    paths = (subprocess.getoutput(f"g++ -print-file-name={name}") for name in ("libasan.so", "libstdc++.so"))
    return {"LD_PRELOAD": " ".join(paths), "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=16"}


def _compile(command, source):
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run([*map(str, command), "-"], input=source, text=True, capture_output=True, env=environment)
    if done.returncode:
        raise Rejected(done.stderr[:3000])


def _as_cpp(source):
    """The two edits that C++ needs: no attributes on an instantiation, and static threadgroup arrays."""
    source = re.sub(r'template \[\[host_name\("\w+"\)\]\] \[\[kernel\]\]', "template", source)
    return re.sub(
        r"^\s*(?:SHARED_ARRAY|threadgroup) (\w+) (\w+)\[(.*?)\];", r"DECLARE_SHARED(\1, \2, \3);", source, flags=re.M
    )


def check(source):
    """Raise Rejected for a mistake in address spaces, or for anything that Metal lacks."""
    if found := MISSING_IN_METAL.search(re.sub(r"//[\x00-\x09\x0b-\x7f]*", "", source)):
        raise Rejected(f"Metal has no {found[0]!r}")
    for flags in CHECKS if CLANG else []:
        _compile([CLANG, *flags, "-fsyntax-only", "-include", HERE / "metal_types.h"], _as_cpp(source))


def _entry_point(name, source):
    parameters = source[source.index(f"void {name}(") :].partition(") {\n")[0]
    arguments = []
    for declared, attribute, slot in re.findall(r"^  (.+) \w+ \[\[(\w+)(?:\((\d+)\))?\]\]", parameters, re.M):
        if slot and int(slot) > 30:
            raise Rejected("more than 31 buffers")
        buffer = "((char*)host::buffers[0] + origin)" if slot == "0" else f"host::buffers[{slot}]"
        arguments.append(f"({declared}){buffer}" if slot else f"uint3{{{POSITIONS[attribute]}, 0, 0}}")
    instance = re.search(r"decltype\((.+?)\) ", source)
    return f"""
extern "C" const char* launch(
    int count, int inputs, char** data, size_t* sizes, size_t* offsets, size_t first, uint grid, uint size) {{
  static size_t origin;
  origin = first;
  auto call = [] {{ {instance[1] if instance else name}({", ".join(arguments)}); }};
  return run(call, count, inputs, data, sizes, offsets, grid, size);
}}"""


@cache
def build(name, source):
    """The function `launch` of the checked and compiled kernel."""
    # In an unnamed namespace the threadgroup arrays are local to the file, so ASan guards them too.
    program = f"namespace {{\n{_as_cpp(source)}\n}}\n{_entry_point(name, source)}"
    tools = "".join(path.read_text() for path in sorted([*HERE.glob("*.h"), Path(__file__)]))
    library = CACHE / f"{hashlib.sha256((program + tools + str(CLANG)).encode()).hexdigest()[:32]}.so"
    if not library.exists():
        check(source)
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            _compile([*BUILD, "-include", HERE / "metal_runtime.h", "-o", f"{folder}/kernel.so"], program)
            os.replace(f"{folder}/kernel.so", library)
    launch = ctypes.CDLL(str(library)).launch
    launch.restype = ctypes.c_char_p
    return launch
