# In:  a built tree, and the suite's if there is one.
# Out: one merged report a case under results/runs, with its logs and raw files.
#
# The reports are not declared: Snakemake deletes a job's outputs before it runs and after it fails.


rule measure:
    """Run the due cases of one entry on one commit, variant and machine, alone on the host."""
    input:
        trail.builds_of("measure"),
    output:
        "work/jobs/{invocation}/measure/{job}.done",
    log:
        "work/jobs/{invocation}/measure/{job}.log",
    priority: MEASURE_PRIORITY
    conda:
        "../../envs/perftrail.yaml"
    params:
        step=trail.step("measure", alone=True),
        title=trail.title("measure"),
    message:
        "{params.title}"
    shell:
        "{params.step:q} {wildcards.job:q} > {output:q} 2> {log:q}"
