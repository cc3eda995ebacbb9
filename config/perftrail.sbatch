#!/bin/bash
# The whole workflow as a batch job. Submit it from the working folder, with perftrail on PATH.
#
#   sbatch --exclusive --gpus=8 config/perftrail.sbatch     everything in this one allocation
#   sbatch config/perftrail.sbatch --profile gpu-cluster    this job only submits and reports
#
# Words before the script go to sbatch, and those after it to `perftrail run`.
# If the nodes have no network, fetch on the login node first: perftrail run images --sdm apptainer
#
#SBATCH --job-name=perftrail
#SBATCH --output=perftrail-%j.log
#SBATCH --nodes=1
#SBATCH --cpus-per-task=2
#SBATCH --time=02:00:00
##SBATCH --account=my-project
##SBATCH --partition=gpu

# module load apptainer
# source ~/venvs/perftrail/bin/activate

exec perftrail run "$@"
