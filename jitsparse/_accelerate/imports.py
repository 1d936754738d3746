"""Being told when a module has been imported, without importing it."""

import itertools
import sys
from collections.abc import Callable, Collection
from importlib.machinery import ModuleSpec
from typing import Any


class ImportWatcher:
    """A finder for `sys.meta_path` that calls `imported` after each of these modules has run."""

    def __init__(self, names: Collection[str], imported: Callable[[str], None]) -> None:
        self._names, self._imported = names, imported

    def remove(self) -> None:
        """Another library may have put back an earlier `sys.meta_path` meanwhile."""
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        from_here = itertools.dropwhile(lambda finder: finder is not self, list(sys.meta_path))
        for finder in itertools.islice(from_here, 1, None):
            if (spec := finder.find_spec(name, path, target)) is not None:
                spec.loader = _Loader(spec.loader, self._imported)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, loader: Any, imported: Callable[[str], None]) -> None:
        self._loader, self._imported = loader, imported

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._imported(module.__name__)
