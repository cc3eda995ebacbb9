# In:  the series.
# Out: results/plots and results/site.


rule draw_plots:
    """The plots are not declared, so that those whose data is unchanged can stay."""
    input:
        rules.write_history.output.series,
    output:
        touch(f"{trail.jobs}/draw_plots.done"),
    log:
        f"{trail.jobs}/draw_plots.log",
    localrule: True
    conda:
        "../../envs/perftrail.yaml"
    threads: 8
    params:
        step=trail.step("draw_plots"),
    message:
        "draw results/plots"
    shell:
        "{params.step:q} {threads} 2> {log:q}"


rule render_site:
    input:
        rules.write_history.output,
        rules.draw_plots.output,
    output:
        "results/site/index.html",
    log:
        f"{trail.jobs}/render_site.log",
    localrule: True
    conda:
        "../../envs/perftrail.yaml"
    params:
        step=trail.step("render_site"),
    message:
        "render results/site"
    shell:
        "{params.step:q} 2> {log:q}"
