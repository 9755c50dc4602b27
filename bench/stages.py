"""Sets the stages of a scan, from ringlet's --profile, beside the ceilings of the hardware."""

import re

from harness import CORES, Record, duration, print_head, print_row

ROW = re.compile(r"^(scope|kernel|transfer) +(.+?) +\d+ +([\d.]+) +[\d.]+ +\S+$", re.MULTILINE)


def stages_of(profile: str, frames: int, sizes: Record, rates: Record) -> list[Record]:
    """Seconds per frame. `sizes` are a frame's bytes, and `rates` come from bench_ceilings."""
    seconds = {(kind, name): float(ms) / 1e3 / frames for kind, name, ms in ROW.findall(profile)}
    kernels = {name: time for (kind, name), time in seconds.items() if kind == "kernel"}
    decoding = sum(time for name, time in kernels.items() if "decode" in name)
    stored, raw = sizes["stored"], sizes["raw"]
    stages: list[Record] = []

    def add(name: str, time: float, ceiling: str = "", size: float = 0, rate: str = "") -> None:
        if time > 0:
            stages.append({"stage": name, "seconds": time})
            if ceiling:
                text = f"{ceiling}, {rates[rate] / 1e9:,.1f} GB/s"
                stages[-1] |= {"ceiling": text, "ceiling_seconds": size / rates[rate]}

    reading = seconds.get(("scope", "reading"), 0) / CORES
    add("Reading", reading, "copying from the page cache", stored, "page_cache")
    on_cores = seconds.get(("scope", "decoding and integration"), 0) / CORES
    add("Decoding and integration", on_cores, "reading the pixels from memory", raw, "memory")
    add("Upload", seconds.get(("transfer", "write"), 0), "pinned upload", stored, "upload")
    add("Decoding", decoding, "chunk in, pixels out at copy speed", stored + raw, "device_copy")
    summing = sum(time for name, time in kernels.items() if "decode" not in name)
    add("Integration", summing, "reading the pixels at copy speed", raw, "device_copy")
    add("Writing", seconds.get(("scope", "writing"), 0))
    return stages


def print_stages(stages: list[Record]) -> None:
    print_head(
        f"The stages, which overlap. Time spent on all cores is divided by {CORES}.",
        "Stage",
        "Per frame",
        "Ceiling",
        "Its time",
        "Share of the ceiling",
    )
    for stage in stages:
        ceiling = ["", "", ""]
        if least := stage.get("ceiling_seconds"):
            ceiling = [stage["ceiling"], duration(least), f"{least / stage['seconds']:.0%}"]
        print_row(stage["stage"], duration(stage["seconds"]), *ceiling)
