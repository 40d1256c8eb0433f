import platform
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py

KERNELS = Path("dynfact/kernels")
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
BUILDS = {"avx2": AVX2, "avx512": AVX512, "avx512_vnni": [*AVX512, "-mavx512vnni"]}


class BuildWithHook(build_py):
    """Puts the .pth file at the top of the wheel, from where it is installed into site-packages."""

    def run(self):
        super().run()
        top = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        self.copy_file("dynfact_fairseq_hook.pth", top)


def kernels():
    """One library for each instruction set. They are optional, so dynfact installs without a compiler too."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return []
    return [
        Extension(
            f"dynfact.kernels._{name}",
            sources=sorted(map(str, KERNELS.glob("*.cpp"))),
            depends=sorted(map(str, KERNELS.glob("*.h"))),
            extra_compile_args=[
                "-std=c++17",
                "-O3",
                "-g0",
                "-fopenmp",
                "-ffp-contract=fast",
                "-fno-strict-aliasing",
                *flags,
            ],
            extra_link_args=["-fopenmp"],
            optional=True,
        )
        for name, flags in BUILDS.items()
    ]


setup(cmdclass={"build_py": BuildWithHook}, ext_modules=kernels())
