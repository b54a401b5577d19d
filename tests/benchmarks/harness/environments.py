"""Clean virtual environments, made on demand. pip compiles their bytecode."""

import subprocess
import sys

from harness.folders import CHECKOUT, cache_folder


def environment(name, *requirements):
    """Return the `bin` folder of an environment that holds only these requirements."""
    folder = cache_folder() / "environments" / name
    python = folder / "bin/python"
    if not (folder / "bin/pip").exists():
        print(f"making the environment {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "--compile", *requirements], check=True)
    return python.parent


def product_environment():
    # pip rebuilds a local project each time, and leaves its dependencies alone.
    return environment("product", CHECKOUT)


def installed_versions(bin_folder, *packages):
    script = (
        "import sys, importlib.metadata as m; print(*(f'{p} {m.version(p)}' for p in sys.argv[1:]), sep=', ')"
    )
    return subprocess.check_output([bin_folder / "python", "-c", script, *packages], text=True).strip()
