"""`python steps/__main__.py STEP INVOCATION [ARGUMENT ...]`, run in the working folder."""

import sys
from pathlib import Path

# Lets the Python of a conda environment, which has only the dependencies, find the package.
sys.path.append(str(Path(__file__).parents[2]))

from perftrail.folder import Folder
from perftrail.invocation import Invocation
from perftrail.steps import STEPS
from perftrail.steps.guard import run_guarded

if __name__ == "__main__":
    step, name, *arguments = sys.argv[1:]
    invocation = Invocation.open(Folder(Path.cwd()), name)
    invocation.restore_environment()
    alive = invocation.alive if invocation.is_on_this_host else None
    run_guarded(lambda: STEPS[step](invocation, *arguments), alive)
