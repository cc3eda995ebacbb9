# In:  the reports of the new commits, the rest of the store, and the triage file.
# Out: results/history.csv and results/changes.json.


rule write_history:
    """Write a row for each stored run and series, and arrange the runs into series."""
    input:
        reports=pipeline.commit_reports,
        released=pipeline.released_trees,
        waves=pipeline.later_waves,
        plan=pipeline.plan_if_outdated("results/history.csv"),
        image=pipeline.workflow_image_ready,
    output:
        table=report("results/history.csv", category="History"),
        series=temp("work/series.parquet"),
    log:
        "work/logs/write_history.log",
    localrule: True
    conda:
        pipeline.ENVIRONMENT
    container:
        pipeline.workflow_image
    params:
        perftrail=pipeline.launcher("write_history"),
    shell:
        "{params.perftrail:q} write_history --series {output.series:q} &> {log:q}"


rule find_changes:
    """Find the regressions, improvements and failures, with all that is known of their causes."""
    input:
        series=rules.write_history.output.series,
        plan=pipeline.plan_if_outdated("results/changes.json"),
    output:
        table=report("results/changes.json", category="History"),
    log:
        "work/logs/find_changes.log",
    localrule: True
    conda:
        pipeline.ENVIRONMENT
    container:
        pipeline.workflow_image
    params:
        perftrail=pipeline.launcher("find_changes"),
    shell:
        "{params.perftrail:q} find_changes --series {input.series:q} &> {log:q}"
