"""Every doubt that a result can carry, in plain words."""

WARNINGS = {
    "cached": "The disks moved less than the workload did, so this is at least in part the speed of memory.",
    "host-cached": "The loop devices have no direct I/O to their files, so the host's memory may have served them.",
    "unverified": "There is no disk whose counters could confirm this figure.",
    "limit-escaped": "The disks went faster than their limit: the kernel did not hold this I/O to it.",
    "too-brief": "It was over before the limit took hold, so it is faster than the limit. Give it a duration.",
    "noisy": "The repeats vary by more than 10% of their mean.",
    "cpu-bound": "The workers were busy over 90% of the time, so the disks may be able to do more.",
    "depth-not-reached": "Fewer requests were in flight than were asked for.",
    "short-stroked": "Only the start of each hard disk is used, where it is fastest and seeks are short.",
    "partial-cpu": "Kernel threads cannot be seen from here, so their CPU time is missing.",
    "fill-missed": "Aging ended more than one point away from the fill that was asked for.",
    "no-gain": "The defragmenter joined nothing: it found no room, or judged the files good enough.",
    "fragments-unknown": "Files are left out whose place the kernel does not tell. Compressed ones need root.",
    "pending": "Some files are not yet written out, so they have no place yet. They are left out.",
    "unreadable": "Some files or folders vanished or could not be opened. They are left out.",
    "free-space-unknown": "The extents of free space cannot be read here (on Btrfs they need root).",
}

CONDITIONS = {
    "virtual": "The host's filesystem is part of every figure, CPU time included.",
    "limited": "The limit holds only while bench is timing. It is a throttle, not a model of seeks.",
    "resync-skipped": "The array's first resync was skipped, so its copies or its parity were never made to agree.",
    "memory-capped": "The cache was held to the layout's `memory`.",
}
