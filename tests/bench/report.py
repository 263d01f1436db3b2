"""The rows of the table."""


def ratio(work, ours, peer, theirs, target=None):
    row(
        work,
        f"{ours / theirs:.2f}x {peer}",
        f"{ours:.1f} / {theirs:.1f} ms",
        target and f"{target}x",
        ours / theirs <= (target or 0),
    )


def memory(work, megabytes):
    row(work, f"{megabytes:.0f} MB", "", "150 MB", megabytes < 150)


def row(work, measured, times, target, met):
    verdict = f"{target}, {'met' if met else 'MISSED'}" if target else ""
    print(f"| {work} | {measured} | {times} | {verdict} |", flush=True)
