"""The step of a plan's walk: which library each needed entry is to get, once edited."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from mlwheel.base.advice import advice
from mlwheel.base.errors import InputError, blame
from mlwheel.formats.native import NativeFile
from mlwheel.plan.request import Request, Source
from mlwheel.plan.search import Found, NotFoundError, Search, marks_of
from mlwheel.systems import search_path
from mlwheel.systems.context import Context, Node, Provider, User
from mlwheel.systems.model import Resolution
from mlwheel.systems.walk import as_user


class Chooser:
    """For the files of one CPU."""

    def __init__(
        self, source: Source, request: Request, context: Context, natives: Mapping[str, NativeFile]
    ) -> None:
        self._source, self._request, self._context, self._natives = (
            source,
            request,
            context,
            natives,
        )
        self._search = request.bundling and request.bundling.search
        self.leads: dict[Node, dict[str, Node]] = {}
        self.missing: dict[tuple[Node, str], NotFoundError] = {}
        self._outside: dict[Path, User] = {}

    def __call__(self, user: User, need: str, known: User | None) -> User | Provider | None:
        # A file is edited once, so it keeps what it got on the first way to it.
        if (lead := self.leads.get(user.node, {}).get(need)) is not None:
            return self._outside[lead] if isinstance(lead, Path) else as_user(lead, self._natives)
        found = self._context.system.resolve(user, need, self._context)
        if known:
            # The file may also be loaded by itself.
            must_be_led = isinstance(known.node, Path) or known.node in found.copies
            return self._led(user, need, known) if must_be_led else known
        if found.member and not self._is_hidden(user, need, found):
            return as_user(found.member, self._natives)
        if found.copies and (member := self._own_copy(user, need, found)):
            return self._led(user, need, as_user(member, self._natives))
        if self._search and not self._stays_out(self._search, user, need, found.provider):
            return self._from_outside(self._search, user, need, found.provider)
        return found.provider

    def _led(self, user: User, need: str, target: User) -> User:
        # A library of the right name may be another build than the one that was linked to.
        lacking = self._context.system.versions_lacking(user.file, need, target.file)
        for version in lacking if isinstance(target.node, Path) else ():
            raise InputError(
                f"{user.node} needs version {version} of {need}, which {target.node} lacks. "
                "Make the search find the library that it was linked to"
            )
        self.leads.setdefault(user.node, {})[need] = target.node
        self.missing.pop((user.node, need), None)
        return target

    def _is_hidden(self, user: User, need: str, found: Resolution) -> bool:
        """Whether a folder of this machine that is searched before the wheel's has another."""
        asked = self._context.asked_folders(user.node) if isinstance(user.node, str) else ()
        if not (self._search and found.earlier) or search_path.folder_of(found.member) in asked:
            return False
        early = user._replace(folders=found.earlier)
        other = namesake(self._source, self._search, early, need, self._context)
        return other is not None and str(other.folder) in map(posixpath.normpath, found.earlier)

    def _own_copy(self, user: User, need: str, found: Resolution) -> str | None:
        source, request, context = self._source, self._request, self._context
        is_edited = self._search or (isinstance(user.node, str) and request.selects(user.node))
        if context.providers.is_from_users(need) or not is_edited:
            return None
        other = self._search and namesake(source, self._search, user, need, context)
        if other and other.is_chosen:
            return None
        other = other if context.system.searches_the_machine else None
        is_required = self._search and context.providers.holding(need)
        if (other or is_required) and not context.is_from_bazel(user):
            which, option = "a required package's", advice(command="--exclude", rule="`provided`")
            if other and not is_required:
                which = str(other.path)
                option = advice(command="--library-path", rule="`bundle_from`")
            raise InputError(
                f"{user.node} needs {need}, which could be {which} or the wheel's different one. "
                f"To take the wheel's, add {search_path.folder_of(found.copies[0])} to the search "
                f"path with {advice(command='--add-runpath', rule='`runpaths`')}. "
                f"For the other, name it in {option}"
            )
        with blame(user.node):
            member = context.chosen(user, need, found.copies)
            if request.machine and not self._search:
                check_copy(source, request.machine, context, user, need, member)
        return member

    def _stays_out(self, search: Search, user: User, need: str, provider: Provider | None) -> bool:
        providers = self._context.providers
        if provider and provider.is_replaceable and not providers.is_from_users(need):
            return not search.overrides_system(user, need, self._context)
        for _, package in () if provider else providers.known_to_hold(need):
            if package.preloaded:
                owner = package.distributions[0]
                raise InputError(
                    f"{need} is part of {owner}, and a second copy would clash with the installed "
                    f"one. Make the wheel require {owner}"
                )
        return bool(provider and provider.is_certain)

    def _from_outside(
        self, search: Search, user: User, need: str, provider: Provider | None
    ) -> User | Provider | None:
        system, cpu = self._context.system, user.file.cpu
        try:
            found = search.find(user, need, self._context)
        except NotFoundError as error:
            if not (provider or need in user.file.optional):
                self.missing.setdefault((user.node, need), error)
            return provider
        if not found.is_chosen and system.is_own_file(found.path):
            return Provider(system.name)
        file = next(one for one in search.read(system, found.path) if one.cpu == cpu)
        origin = found.path.parent if system.follows_symlinks else found.folder
        target = User(found.path, file, origin.resolve().as_posix())
        return self._led(user, need, self._outside.setdefault(found.path, target))


def namesake(
    source: Source, search: Search, user: User, need: str, context: Context
) -> Found | None:
    """A library from outside, if the wheel's only has the same name."""
    try:
        found = search.find(user, need, context)
    except NotFoundError:
        return None
    with found.path.open("rb") as file, blame(found.path):
        marks = marks_of(source.system, file)
    for member in context.copies(need):
        with source.opened(member) as file:
            if marks & marks_of(source.system, file):
                return None
    return found


def check_copy(
    source: Source, machine: Search, context: Context, user: User, need: str, member: str
) -> None:
    """Keeps a repair from leading a file away from the library that it loads on this machine."""
    if (found := namesake(source, machine, user, need, context)) and found.is_chosen:
        raise InputError(
            f"it loads {found.path}, and the wheel's {member} is another library. Pass --bundle "
            f"to keep the first, or --add-runpath {search_path.folder_of(member)} for the second"
        )
