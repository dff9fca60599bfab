"""Keeping sockets, cameras and threads open across reloads, while their settings are unchanged."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Protocol, cast

from kinedge.outputs.base import Output


class Closeable(Protocol):
    def close(self) -> None: ...


@dataclass(frozen=True)
class ComponentSpec[Component]:
    """A deferred `factory(**arguments)`. Equal specs open equivalent components."""

    resource: Hashable
    """The port, path or role that the component holds, and must release for its replacement."""
    factory: Callable[..., Component]
    arguments: Mapping[str, object]


class ComponentPool:
    """The open components, by the resource that each holds."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[object, Closeable]] = {}

    def open[Component: Closeable](self, spec: ComponentSpec[Component]) -> Component:
        """Return the component for `spec`: the open one if it matches, else its replacement."""
        open_spec, component = self._entries.get(spec.resource, (None, None))
        if spec != open_spec or (isinstance(component, Output) and component.needs_reopen):
            if component is not None:
                self._entries.pop(spec.resource)[1].close()
            component = spec.factory(**spec.arguments)
            self._entries[spec.resource] = spec, component
        return cast(Component, component)

    def close_all(self, *, keep: Collection[object] = ()) -> None:
        """Close the components that are not in `keep`, newest first."""
        for resource, (_, component) in reversed(list(self._entries.items())):
            if component not in keep:
                del self._entries[resource]
                component.close()
