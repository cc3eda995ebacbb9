# In:  a commit in the private mirror, and a variant's recipe.
# Out: a built tree under work/builds, for as long as some job needs it.


rule build:
    """Check out one commit and build one variant. A broken build is recorded, not an error."""
    input:
        trail.builds_of("build"),
    output:
        "work/jobs/{invocation}/build/{job}.done",
    log:
        "work/jobs/{invocation}/build/{job}.log",
    priority: trail.build_priority
    conda:
        "../../envs/perftrail.yaml"
    threads: trail.build_threads
    params:
        step=trail.step("build"),
        title=trail.title("build"),
    message:
        "{params.title}"
    shell:
        "{params.step:q} {wildcards.job:q} {threads} > {output:q} 2> {log:q}"


rule release_build:
    """Delete a tree after its last job, unless it is among the newest `build.keep`."""
    input:
        trail.users_of_build,
    output:
        touch("work/jobs/{invocation}/release/{job}.done"),
    log:
        "work/jobs/{invocation}/release/{job}.log",
    priority: RELEASE_PRIORITY
    localrule: True
    conda:
        "../../envs/perftrail.yaml"
    params:
        step=trail.step("release_build"),
    shell:
        "{params.step:q} {wildcards.job:q} 2> {log:q}"
