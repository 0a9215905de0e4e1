"""The programs that do the I/O of a workload: fio, and the built-in one."""
