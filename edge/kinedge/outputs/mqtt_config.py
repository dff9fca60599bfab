"""The `[mqtt]` table of the configuration."""

from typing import Annotated

from msgspec import Meta, Struct

from kinedge.messaging.endpoints import is_loopback

_Topic = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f+#$][^\x00-\x1f+#]*\Z", max_length=200)]


class MqttConfig(Struct, frozen=True, forbid_unknown_fields=True):
    host: Annotated[str, Meta(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    """By default 8883 with TLS, and 1883 without."""
    tls: bool | None = None
    """By default on, unless the broker is on this machine."""
    ca_file: str | None = None
    """The authority that signed the broker's certificate, if the system doesn't know it."""
    cert_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    password: str | None = None
    prefix: _Topic = "kinedge"
    home_assistant: bool = True
    discovery_prefix: _Topic = "homeassistant"

    def __post_init__(self) -> None:
        if "/" in self.host or self.host.count(":") == 1 or not self.host.encode("idna"):
            raise ValueError("`host` takes a bare name or address; the port goes in `port`")
        if self.password is not None and self.username is None:
            raise ValueError("`password` needs a `username`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise ValueError("certificates cannot be used with `tls = false`")

    @property
    def uses_tls(self) -> bool:
        if self.tls is None:
            return bool(self.ca_file or self.cert_file) or not is_loopback(self.host)
        return self.tls
