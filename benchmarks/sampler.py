"""The sampler's share of a core at its default rate, beside a plain loop over the same questions.

It takes whichever NVML the loader finds. With `--stand-in` that is the one of the tests, which
shows perftrail's own cost, and how it backs off from a driver that is made slow.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import use_stand_in

SECONDS = 20
PLAIN_LOOP = f"""
import time, pynvml as n
n.nvmlInit()
cards = [n.nvmlDeviceGetHandleByIndex(i) for i in range(n.nvmlDeviceGetCount())]
start, cpu = time.monotonic(), time.process_time()
while time.monotonic() - start < {SECONDS}:
    for h in cards:
        n.nvmlDeviceGetUtilizationRates(h), n.nvmlDeviceGetMemoryInfo(h, n.nvmlMemory_v2)
        n.nvmlDeviceGetPowerUsage(h), n.nvmlDeviceGetTemperature(h, 0)
        n.nvmlDeviceGetClockInfo(h, 1), n.nvmlDeviceGetClockInfo(h, 2)
        n.nvmlDeviceGetCurrentClocksEventReasons(h)
    time.sleep(0.1)
print((time.process_time() - cpu) / (time.monotonic() - start))
"""


def compare(title: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        entry = {"name": "idle", "command": f"sleep {SECONDS}", "telemetry": True}
        Path(name, "config.yaml").write_text(json.dumps({"benchmarks": [entry]}))
        run = [sys.executable, "-m", "perftrail", "run", "runs", "--configfile", "config.yaml"]
        subprocess.run(run, cwd=name, check=True, capture_output=True)
        (place,) = Path(name).glob("results/runs/*/*/*/*")
        telemetry = json.loads((place / "report.json").read_text())["telemetry"]
        if not telemetry:
            sys.exit("No GPU was found. Add --stand-in.")
        gpus = len(telemetry["gpus"])
        rate = (place / "telemetry.csv").read_text().count(",sample,") / gpus / SECONDS
    plain = float(subprocess.check_output([sys.executable, "-c", PLAIN_LOOP]))
    print(f"{title}, {gpus} GPUs:")
    print(f"  perftrail   {telemetry['sampler_load']:.2%} of a core, {rate:.1f} readings a second")
    print(f"  plain loop  {plain:.2%}")


def main() -> None:
    if "--stand-in" not in sys.argv:
        compare("This computer's driver")
        return
    with tempfile.TemporaryDirectory() as name:
        use_stand_in(Path(name))
        for gpus, cost in ((1, 0), (8, 0), (8, 1)):
            Path(name, "gpus").write_text(str(gpus))
            Path(name, "cost-ms").write_text(str(cost))
            compare(f"Stand-in with {cost} ms added to each reading")


if __name__ == "__main__":
    main()
