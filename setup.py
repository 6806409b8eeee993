"""Build steps that pyproject.toml cannot express. The metadata is in pyproject.toml.

fairseq needs some patches before it loads any plugin, so the build adds two top-level files: a
copy of fairseq_stroke/compat/import_hook.py, and a .pth file that imports the copy at start-up.
"""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PACKAGE = "fairseq_stroke"
HOOK_SOURCE = Path(PACKAGE, "compat", "import_hook.py")
HOOK_MODULE = "fairseq_stroke_startup"


class BuildWithImportHook(build_py):
    """Build the package, and add the import hook beside it."""

    def run(self) -> None:
        """Write the package, the hook and its .pth file to the directory that becomes the wheel."""
        # setuptools never cleans build/, and the registries would import modules left there.
        shutil.rmtree(Path(self.build_lib, PACKAGE), ignore_errors=True)
        super().run()
        # An editable wheel ignores `build_lib`, and contains only what is in `install_lib`.
        if self.editable_mode:
            output_directory = Path(self.get_finalized_command("install").install_lib)
        else:
            output_directory = Path(self.build_lib)
        shutil.copyfile(HOOK_SOURCE, output_directory / f"{HOOK_MODULE}.py")
        (output_directory / f"{HOOK_MODULE}.pth").write_text(f"import {HOOK_MODULE}\n", "ascii")


setup(cmdclass={"build_py": BuildWithImportHook})
