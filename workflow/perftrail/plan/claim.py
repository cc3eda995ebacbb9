"""Taking a working folder for one invocation, and clearing away what earlier ones left."""

import os
from contextlib import ExitStack

from perftrail import locks
from perftrail.builds.shelf import Shelf
from perftrail.cluster import slurm
from perftrail.disk import remove_tree
from perftrail.errors import BusyError, UserError, warn
from perftrail.folder import Folder
from perftrail.invocation import ID_GLOB, Invocation
from perftrail.plan.planner import Plan


def claim(folder: Folder) -> ExitStack:
    """Lock results/ and work/, either of which may be a link shared with another folder."""
    with ExitStack() as held:
        for place in dict.fromkeys((folder.results.resolve(), folder.work.resolve())):
            path = place / ".lock"
            try:
                lock = held.enter_context(locks.hold(path, wait=False))
            except BlockingIOError:
                raise BusyError(
                    f"another perftrail ({path.read_text()}) is working in {place}. "
                    "It was left alone; try again when it has finished."
                ) from None
            except OSError as error:
                raise UserError(
                    f"cannot write to {place}: {error.strerror}. "
                    "Make it a writable folder, or work elsewhere with --directory."
                ) from None
            lock.truncate(0)
            print(f"process {os.getpid()} on {os.uname().nodename}", end="", file=lock, flush=True)
        return held.pop_all()


def cancel_orphans(folder: Folder) -> None:
    """Only under a claim: end the Slurm jobs of an invocation that was killed outright."""
    for record in folder.jobs.glob(f"{ID_GLOB}/slurm-name"):
        try:
            slurm.cancel(record.read_text(), wait=True)
        except slurm.SlurmError as error:
            warn(f"jobs of an earlier run may still be queued: {error}")


def sweep(folder: Folder, plan: Plan) -> None:
    """Only under a claim: nothing that this deletes can then be in use."""
    remove_tree(folder.incoming)
    for earlier in folder.jobs.glob(ID_GLOB):  # work/ may be a folder that the user already had
        remove_tree(earlier)
    for key in plan.builds.surplus:
        Shelf(folder).remove(key)


def publish_plan(invocation: Invocation, plan: Plan) -> None:
    for shared in (invocation.folder.cache, invocation.folder.turns):
        shared.mkdir(parents=True, exist_ok=True)
    invocation.save("invocation", invocation)
    invocation.save("outlook", (plan.name, plan.lineage))
    for jobs in (
        plan.images.values(),
        plan.inputs.values(),
        plan.builds.jobs.values(),
        plan.batches,
    ):
        for job in jobs:
            invocation.save(f"plan/{job.name}", job)
