from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithHook(build_py):
    """Puts the .pth file at the top of the wheel, from where it is installed into site-packages."""

    def run(self):
        super().run()
        top = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        self.copy_file("dynfact_fairseq_hook.pth", top)


setup(cmdclass={"build_py": BuildWithHook})
