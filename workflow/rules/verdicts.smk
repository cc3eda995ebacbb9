# In:  the series, and the triage file.
# Out: results/changes.json; with `gate: true`, the gate's answer.


rule find_changes:
    input:
        rules.write_history.output.series,
    output:
        table="results/changes.json",
        changes=f"{trail.jobs}/changes.pickle",
    log:
        f"{trail.jobs}/find_changes.log",
    localrule: True
    conda:
        "../../envs/perftrail.yaml"
    container:
        trail.own_image
    params:
        step=trail.step("find_changes"),
    message:
        "write results/changes.json"
    shell:
        "{params.step:q} 2> {log:q}"


rule gate:
    """Last, so that a bad night is published too. Its answer becomes the workflow's exit code."""
    input:
        "results/site/index.html",
        trail.news,
        trail.findings,
        trail.published,
    output:
        f"{trail.jobs}/answer.pickle",
    log:
        f"{trail.jobs}/gate.log",
    localrule: True
    conda:
        "../../envs/perftrail.yaml"
    params:
        step=trail.step("gate"),
    shell:
        "{params.step:q} 2> {log:q}"
