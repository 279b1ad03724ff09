"""The options of every command that analyses a tree, merged with the configuration file into Settings."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click

from guardfix.catalog.releases import RELEASES, parse_last_release, parse_release
from guardfix.model import Release, Safety
from guardfix.model.errors import GuardfixError
from guardfix.model.settings import DATABASE_NAME, Define, Settings
from guardfix.options.baseline import DEFAULT_NAME, read_baseline
from guardfix.options.config import Config, about, load_config, parse_define, rooted_pattern, shown
from guardfix.options.project import Project, absolute, find_project
from guardfix.options.values import (
    SAFETY_NAMES,
    parse_architectures,
    parse_driver,
    parse_macro_name,
    parse_safety,
)

T = TypeVar("T")
Command = Callable[..., None]

_ARGUMENTS = "guardfix.arguments"


class Arguments(NamedTuple):
    """What the command line says. Paths are absolute."""

    paths: tuple[Path, ...]
    min_cuda: Release | None
    max_cuda: Release | None
    include_dirs: tuple[Path, ...]
    defines: tuple[Define, ...]
    undefines: tuple[str, ...]
    arch: tuple[tuple[int, ...], ...]
    build_dir: Path | None
    exclude: tuple[str, ...]
    safety: Safety | None
    repair: bool
    guards_only: bool
    min_driver: str | None
    config: Path | None


class Setup(NamedTuple):
    settings: Settings
    baseline: Path
    has_minimum: bool  # Without one, the range starts at the oldest known release.

    def require_minimum(self) -> None:
        if not self.has_minimum:
            raise GuardfixError(
                "no oldest release: give --min-cuda, or set min-cuda in guardfix.toml "
                "(`guardfix check` alone shows what each release lacks)"
            )


def analysis_options(command: Command) -> Command:
    """Add the options to a command, which gets `settings: Settings` as its first argument."""

    @functools.wraps(command)
    def with_settings(setup: Setup, /, **others: Any) -> None:
        setup.require_minimum()
        command(setup.settings, **others)

    return setup_options(with_settings)


def setup_options(command: Command) -> Command:
    """Like `analysis_options`, for a command that needs the baseline's path or can do without a minimum."""

    @functools.wraps(command)
    def with_setup(**values: Any) -> None:
        arguments = Arguments(**{name: values.pop(name) for name in Arguments._fields})
        arguments = arguments._replace(paths=tuple(dict.fromkeys(map(absolute, arguments.paths or [Path()]))))
        click.get_current_context().meta[_ARGUMENTS] = arguments
        command(_setup(arguments, find_project(arguments.paths)), **values)

    decorated: Command = with_setup
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def settings_for(root: Path) -> Settings:
    """The running command's Settings for another checkout of its tree, with that one's configuration.

    What the other checkout lacks, such as a build folder or an uncommitted configuration, stays where it is.
    """
    arguments: Arguments = click.get_current_context().meta[_ARGUMENTS]
    here, root = find_project(arguments.paths), root.resolve()

    def moved(path: Path) -> Path:
        there = root / path.relative_to(here.root) if path.is_relative_to(here.root) else path
        return there if there.exists() else path

    paths = tuple(map(moved, arguments.paths))
    for path in paths:
        if not path.is_relative_to(root):
            raise GuardfixError(f"{shown(path)} is not in the checkout that is analysed")
    file = (arguments.config and moved(arguments.config)) or find_project(paths).config or here.config
    config = load_config(file, root if file.is_relative_to(root) else here.root) if file else Config()
    header, baseline = (
        root / path.relative_to(here.root) if path and not path.is_relative_to(root) else path
        for path in (config.compat_header, config.baseline)
    )

    def either(path: Path) -> Path:
        missing = path.is_relative_to(root) and not path.exists()
        return here.root / path.relative_to(root) if missing else moved(path)

    setup = _merge(
        arguments._replace(paths=paths, include_dirs=tuple(map(moved, arguments.include_dirs))),
        config._replace(
            include_dirs=tuple(map(either, config.include_dirs)),
            build_dir=config.build_dir and either(config.build_dir),
            compat_header=header,
            baseline=baseline,
        ),
        Project(root, file),
    )
    setup.require_minimum()
    return setup.settings


def _setup(arguments: Arguments, project: Project) -> Setup:
    if arguments.build_dir:
        from guardfix.builds.compile_db import stranger_in

        if stranger := stranger_in(project.root, arguments.build_dir):
            raise GuardfixError(f"-p: the database is of another tree: it names {stranger}")
    file = arguments.config or project.config
    return _merge(
        arguments, load_config(file, project.root) if file else Config(), Project(project.root, file)
    )


def _merge(arguments: Arguments, config: Config, project: Project) -> Setup:
    """The command line wins, except that its folders, patterns and macros add to the file's."""
    root = project.root
    minimum = arguments.min_cuda or config.min_cuda
    given = (*arguments.defines, *(Define(name, None) for name in arguments.undefines))
    home = project.config.parent if project.config and project.config.is_relative_to(root) else root
    baseline = config.baseline or home / DEFAULT_NAME
    built = config.build_dir  # It may be missing, as in a fresh clone.
    levels = (arguments.safety, config.safety, Safety.UNSUPPORTED)
    settings = Settings(
        root=root,
        paths=arguments.paths,
        releases=_releases(minimum or RELEASES[0], arguments.max_cuda or config.max_cuda or RELEASES[-1]),
        include_dirs=(*arguments.include_dirs, *config.include_dirs),
        defines=tuple({define.name: define for define in (*config.defines, *given)}.values()),
        architectures=tuple(sorted(set(sum(arguments.arch, ()) or config.arch))),
        build_dir=arguments.build_dir or (built if built and (built / DATABASE_NAME).is_file() else None),
        excludes=(*config.exclude, *(rooted_pattern(pattern, root, root) for pattern in arguments.exclude)),
        safety=next(level for level in levels if level is not None),
        repair=arguments.repair,
        guards_only=arguments.guards_only or config.guards_only,
        min_driver=arguments.min_driver or config.min_driver,
        errors=config.errors,
        template_dirs=config.templates,
        compat_header=config.compat_header.relative_to(root).as_posix() if config.compat_header else None,
        ignored=frozenset(entry.fingerprint for entry in read_baseline(baseline)),
    )
    return Setup(settings, baseline, minimum is not None)


def _releases(oldest: Release, newest: Release) -> tuple[Release, ...]:
    if oldest > newest:
        raise GuardfixError(f"the range is reversed: min-cuda {oldest} is newer than max-cuda {newest}")
    return tuple(release for release in RELEASES if oldest <= release <= newest)


def _build_dir(text: str) -> Path:
    given = _existing(text)
    folder = given.parent if given.name == DATABASE_NAME else given
    if not (folder / DATABASE_NAME).is_file():
        raise GuardfixError(f"there is no {DATABASE_NAME} in {shown(folder)}")
    return folder


def _parsed(parse: Callable[[str], T]) -> Callable[[click.Context, click.Parameter, Any], object]:
    def callback(ctx: click.Context, option: click.Parameter, value: Any) -> object:
        with about(option.opts[0]):
            if option.multiple:
                return tuple(map(parse, value))
            return None if value is None else parse(value)

    return callback


def _option(
    *names: str, takes: str, parse: Callable[[str], object], help: str, multiple: bool = False
) -> Callable[[Command], Command]:
    return click.option(*names, metavar=takes, callback=_parsed(parse), help=help, multiple=multiple)


def _existing(text: str) -> Path:
    return absolute(Path(text))


_OPTIONS = (
    click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)),
    _option("--min-cuda", takes="RELEASE", parse=parse_release, help="The oldest release to build on."),
    _option(
        "--max-cuda", takes="RELEASE", parse=parse_last_release, help=f"The newest (default: {RELEASES[-1]})."
    ),
    _option("-I", "include_dirs", takes="DIR", parse=_existing, multiple=True, help="Look for headers here."),
    _option("-D", "defines", takes="NAME[=VALUE]", parse=parse_define, multiple=True, help="Define a macro."),
    _option("-U", "undefines", takes="NAME", parse=parse_macro_name, multiple=True, help="Undefine a macro."),
    _option(
        "--arch",
        takes="LIST",
        parse=parse_architectures,
        multiple=True,
        help="Architectures, such as sm_80,sm_90a (default: all that a release can target).",
    ),
    _option("-p", "build_dir", takes="BUILD_DIR", parse=_build_dir, help="Where compile_commands.json is."),
    _option(
        "--exclude", takes="PATTERN", parse=str, multiple=True, help="Leave out files, as .gitignore does."
    ),
    _option(
        "--safety",
        takes="LEVEL",
        parse=parse_safety,
        help=f"The worst fallback allowed: {', '.join(SAFETY_NAMES)} (default: {Safety.UNSUPPORTED}).",
    ),
    click.option("--repair", is_flag=True, help="Add the edits that change a working build on purpose."),
    click.option("--guards-only", is_flag=True, help="Respell nothing: working builds keep their tokens."),
    _option("--min-driver", takes="VERSION", parse=parse_driver, help="The oldest driver to run on."),
    _option("--config", takes="FILE", parse=_existing, help="Read this file instead of guardfix.toml."),
)
