# The bash that runs a setup once, then one command as often as session.py asks.
#
# Each execution is a subshell that is forked twice, so that Python (a subreaper) becomes its
# parent and can time it with wait4. Being a copy of this small shell, it has what the setup
# defined and none of Python's peak memory. It is forked before the clock starts.
#
# Descriptors: 200 brings orders, 201 takes replies, 202 starts a waiting execution.

__pt_setup=$1 __pt_command=$2 __pt_program=$3 __pt_wrapper=$4 __pt_stdout=$5
set -e --

# A wrapped script runs in a second bash, which must inherit what the setup defines.
if [[ $__pt_wrapper ]]; then set -a; fi
eval "$__pt_setup" 200<&- 201>&- 202<&-
set +a

__pt_kind=$(type -t -- "$__pt_program" || :)
if [[ $__pt_wrapper && $__pt_program && ${__pt_kind:-file} == file ]]; then
    __pt_command="$__pt_wrapper $__pt_command"
elif [[ $__pt_wrapper ]]; then
    __pt_command="$__pt_wrapper $(printf '%q ' "$BASH" -ec "$__pt_command")"
elif [[ $__pt_kind == file ]]; then
    __pt_command="exec $__pt_command" # saves a fork inside the measured time
fi

echo ready >&201
while read -r -u 200 __pt_order; do
    if [[ $__pt_order == stop ]]; then exit 0; fi
    (
        (
            trap - INT QUIT # bash ignores them in background jobs
            if [[ $__pt_stdout ]]; then exec >|"$__pt_stdout"; fi
            echo "$BASHPID" >&201
            read -r -u 202 __pt_order
            exec 200<&- 201>&- 202<&-
            eval "$__pt_command"
        ) &
    )
    echo orphaned >&201
done

# The orders ended without a "stop": Python was killed.
kill -KILL 0
