"""From a fallback and a use to C++ text."""

import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from guardfix.fallbacks.family import OWN_NAME, Fallback, Family, PolyfillTemplate, Variables
from guardfix.fallbacks.sites import Polyfill, Rendering, Site
from guardfix.model.errors import GuardfixError

JINJA = re.compile(r"\{[{%#]")
MOST_SECONDS = 2  # Of processor time, so that a busy machine does not stop a sound template.
LONGEST_TEXT = 1 << 20


class _OutOfTime(BaseException):
    """Jinja swallows an Exception while it folds constants."""


@contextmanager
def _time_limit() -> Iterator[None]:
    """Jinja's sandbox bounds no loop. Only a signal also stops a regular expression or a huge power."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        yield
    except _OutOfTime:
        raise GuardfixError(f"it runs for more than {MOST_SECONDS} seconds") from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def expand(text: str, variables: Variables) -> str:
    if JINJA.search(text):
        from guardfix.fallbacks import dialect

        text = dialect.expand(text, variables)
    if len(text) > LONGEST_TEXT:
        raise GuardfixError(f"its text is longer than {LONGEST_TEXT >> 20} MiB")
    return text.strip()


def own_variables(fallback: Fallback, name: str) -> Variables:
    """All that a polyfill or an example may read: nothing of the use, so that uses share the text."""
    return {"name": name, **fallback.names[name]}


def polyfills(fallback: Fallback, name: str) -> tuple[Polyfill, ...]:
    return tuple(
        Polyfill(
            text=expand(template.text, variables),
            includes=tuple(expand(header, variables) for header in template.includes),
            supplies=_supplied(template, variables),
            overload=overload,
        )
        for template in fallback.polyfills
        for overload, variables in _overloads(template, own_variables(fallback, name))
    )


@_time_limit()
def render(fallback: Fallback, site: Site, earlier: Rendering | None = None) -> Rendering | None:
    """None where the fallback does not fit the use. `earlier` is what it gave another use of the name."""
    if fallback.rule not in (None, site.rule):
        return None
    if fallback.arguments and (site.args is None or len(site.args) not in fallback.arguments):
        return None
    own = own_variables(fallback, site.name)
    variables = {**_site_variables(site), **own}
    if fallback.when:
        from guardfix.fallbacks import dialect

        if not dialect.holds(fallback.when, variables):
            return None
    replacement = fallback.replacement and expand(fallback.replacement, variables)
    before = expand(fallback.before, variables)
    if earlier:
        return earlier._replace(replacement=replacement, before=before)
    return Rendering(
        safety=fallback.safety,
        reason=expand(fallback.reason, own),
        replacement=replacement,
        polyfills=polyfills(fallback, site.name),
        since=fallback.since,
        until=fallback.until,
        is_last_resort=fallback.is_last_resort,
        before=before,
        query=fallback.query,
        needs=fallback.needs,
        respelling=expand(fallback.respelling, own),
    )


def check(family: Family) -> None:
    """Raise for Jinja that does not compile, or that reads a variable which it will not be given."""
    from jinja2 import TemplateError

    from guardfix.fallbacks import dialect

    for number, fallback in enumerate(family.fallbacks, 1):
        place = f"{family.source}: fallback {number}"
        for name in fallback.names:
            for text, variables in _texts(fallback, name):
                try:
                    with _time_limit():
                        unknown = dialect.free_variables(text) - variables.keys()
                except TemplateError as error:
                    raise GuardfixError(f"{place}: {error.message}") from error
                except (GuardfixError, RecursionError, SyntaxError) as error:  # Python limits nesting.
                    raise GuardfixError(f"{place}: {error.args[0]}") from error
                if unknown:
                    raise GuardfixError(f"{place}: `{min(unknown)}` is not defined for {name}")


def _texts(fallback: Fallback, name: str) -> Iterator[tuple[str, Variables]]:
    own = own_variables(fallback, name)
    of_site = {**_site_variables(Site(name, name, "", "")), **own}
    yield fallback.reason, own
    yield fallback.example, own
    yield fallback.respelling, own
    yield fallback.replacement or "", of_site
    yield fallback.before, of_site
    if fallback.when:
        yield "{{ " + fallback.when + " }}", of_site
    for template in fallback.polyfills:
        for _, variables in _overloads(template, own):
            for text in (template.text, template.supplies or "", *template.includes):
                yield text, variables


def _supplied(template: PolyfillTemplate, variables: Variables) -> str | None:
    if template.supplies == OWN_NAME:  # The usual case, which is not worth importing Jinja for.
        return str(variables["name"])
    return template.supplies and expand(template.supplies, variables)


def _overloads(template: PolyfillTemplate, variables: Variables) -> list[tuple[str | None, Variables]]:
    if not template.overloads:
        return [(None, variables)]
    return [(type_, {**variables, "T": type_, **extra}) for type_, extra in template.overloads.items()]


def _site_variables(site: Site) -> Variables:
    args = list(site.args or ())
    called = site.args is not None
    return {
        **site._asdict(),
        "args": args,
        "called": called,
        "rest": site.template_args + (f"({', '.join(map(str, args))})" if called else ""),
        "null": "NULL" if site.language == "c" else "nullptr",
    }
