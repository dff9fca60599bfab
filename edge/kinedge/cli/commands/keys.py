"""`kinedge keys`"""

import json
import shlex
from pathlib import Path

import click


@click.command()
@click.argument(
    "name",
    metavar="[NAME]",
    default="client",
    help="The client. Its key is written to NAME.key.  [default: client]",
)
@click.option(
    "--folder",
    "key_directory",
    metavar="DIRECTORY",
    type=Path,
    default="keys",
    show_default=True,
    help="The device's keys. For the installed service: /etc/kinedge/keys.",
)
def keys(name: str, key_directory: Path) -> None:
    """Create a key for a client on another machine."""
    from kinedge.messaging.keys import add_client

    client_key_path = Path(f"{name}.key")
    add_client(key_directory, name, client_key_path)
    print(
        f"Wrote {client_key_path}. It is secret: move it to the client, and there run\n\n"
        f"    kinedge listen tcp://THIS-DEVICE:5556 --key {shlex.quote(str(client_key_path))}\n\n"
        "The device's config needs these lines, above any [table]:\n\n"
        '    bind = "tcp://*:5556"\n'
        f"    keys = {json.dumps(str(key_directory.absolute()), ensure_ascii=False)}"
    )
