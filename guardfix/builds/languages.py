"""The languages of build files.

For each NAME, `guardfix.builds.NAME.read(tree, paths)` yields `Command`s for every release of the range, and
`guardfix.remedies.builds.NAME.mend(tree, faults)` yields `Mend`s. They are imported only if a file that the
language claims speaks of CUDA; `paths` are those files. A reader names a file that it cannot read in
`tree.problems`. It must understand the guards that its remedy writes, since the self-check reads them back.
"""

from typing import NamedTuple


class BuildLanguage(NamedTuple):
    name: str
    patterns: tuple[
        str, ...
    ]  # Of a file's name, as in a shell. The first language that matches has the file.
    is_joint: bool = False  # What one script builds depends on which other paths the reader gets.
    can_settle: bool = False  # It has a module `settled`, so its commands can narrow the analysis.


LANGUAGES: tuple[BuildLanguage, ...] = (
    BuildLanguage("cmake", ("CMakeLists.txt", "*.cmake"), is_joint=True, can_settle=True),
    BuildLanguage("autoconf", ("configure.ac", "configure.in", "*.m4"), is_joint=True),
    BuildLanguage("shell", ("*.sh", "*.bash", "configure", "build", "compile", "nvcc", "nvcc[-_]wrapper")),
    BuildLanguage("python", ("*setup*.py", "*build*.py", "*compile*.py", "install.py", "make*.py")),
    BuildLanguage(
        "make",
        ("[Mm]akefile", "GNUmakefile", "[Mm]akefile[._-]*", "*.mk", "*.am", "make.inc"),
        can_settle=True,
    ),
)
