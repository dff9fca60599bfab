"""`kinedge-export teach`"""

from pathlib import Path

import click

from kinedge.cli.options import mirrored_option, model_argument, recordings_argument
from kinedge.errors import KinedgeError
from kinedge_export.cli.options import check_model_path, output_model_option


@click.command()
@model_argument
@click.argument("label", metavar="LABEL", help="A new or known one, or `none`.")
@recordings_argument
@output_model_option
@click.option("--lasting", is_flag=True, help="It is an activity.")
@click.option("--either-side", is_flag=True, help="Accept its mirror image too.")
@mirrored_option
def teach(
    model_path: Path,
    label: str,
    recording_paths: tuple[Path, ...],
    output_path: Path,
    lasting: bool,
    either_side: bool,
    mirrored: bool,
) -> None:
    """Add a gesture, more examples of one, or motion to ignore."""
    from kinedge.console import print_escaped
    from kinedge.labels import normalize_label
    from kinedge.model.file import load_model
    from kinedge_export.datasets.loading import load_clips
    from kinedge_export.training.model_backup import save_with_backup
    from kinedge_export.training.teach import teach

    check_model_path(output_path)
    try:
        label = normalize_label(label)
    except ValueError as error:
        raise KinedgeError(f"LABEL: {error}") from None
    model = load_model(model_path)
    samples = load_clips(recording_paths, label, mirrored=mirrored)
    taught = teach(model, label, samples, lasting=lasting, either_side=either_side)
    backup_notice = save_with_backup(taught, output_path, parent=model)
    print_escaped(
        f"Wrote {output_path}: {len(taught.manifest.labels)} labels, "
        f"taught {label} from {len(samples)} recordings."
    )
    if backup_notice:
        print_escaped(backup_notice)
