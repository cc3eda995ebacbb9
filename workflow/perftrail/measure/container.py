"""How a case gets into its image."""

from dataclasses import dataclass
from pathlib import Path

from perftrail.invocation import Invocation
from perftrail.model.jobs import CaseSpec, ImageJob
from perftrail.shell.placeholders import names_used


@dataclass(frozen=True)
class Entrance:
    launcher: tuple[str, ...] = ()
    """Starts the case's shell in the image."""
    words: tuple[str, ...] = ()
    """The value of `{container}`, with which a shell on the host starts its own commands there."""


def entrance(
    spec: CaseSpec, image: ImageJob | None, invocation: Invocation, socket: Path | None
) -> Entrance:
    if image is None:
        return Entrance()
    from perftrail.images import apptainer

    is_by_hand = "container" in names_used(spec.templates, spec.vars)
    options = apptainer.options(invocation.folder, spec.binds)
    if socket and not (is_by_hand and spec.nodes > 1):  # it exists on the first node only
        options += apptainer.mount(socket.parent)
    options += invocation.apptainer_args
    words = tuple(apptainer.enter(image.file, options, gpus=spec.gpus > 0))
    return Entrance(words=words) if is_by_hand else Entrance(launcher=words)
