"""Make fairseq's setup.py skip the extensions that link against torch.

They serve only non-autoregressive models, BASE layers and simultaneous translation, and they take
most of the compilation time. Without them, fairseq also compiles while torch is still downloading.
"""

from setuptools import Extension
from setuptools.command.build_ext import build_ext


class CppExtension(Extension):
    """An extension that links against torch."""


class BuildExtension(build_ext):
    """Build every extension that is not a `CppExtension`."""

    def finalize_options(self) -> None:
        """Remove the `CppExtension` modules from the distribution."""
        self.distribution.ext_modules = [
            extension
            for extension in self.distribution.ext_modules
            if not isinstance(extension, CppExtension)
        ]
        super().finalize_options()
