# nsys.sh OUTPUT_DIR COMMAND...: run a command under Nsight Systems, and leave its table of kernels.
# A capture holds the whole environment, so it stays in a private folder, which is then deleted.
output=$1
shift
if ! command -v nsys > /dev/null; then
    : > "$output/nsys-is-missing"
    exec "$@"
fi
private=$(mktemp -d) || exit
trap 'rm -rf "$private"' EXIT
nsys profile --trace=cuda --cuda-graph-trace=node --sample=none --cpuctxsw=none \
    --output="$private/capture" "$@"
status=$?
nsys stats --report=cuda_gpu_kern_sum --format=csv --output="$private/table" \
    "$private/capture.nsys-rep" >&2
mv "$private/table_cuda_gpu_kern_sum.csv" "$output/kernels-$HOSTNAME-$$.csv"
exit "$status"
