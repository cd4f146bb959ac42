"""The PostgreSQL benchmarks.

`drain`, `latency`, `keyless`, `parallel` and `scale` are one benchmark each, and state their
methods. They share:

- `cluster`: throwaway servers, and `session`: a connection to one.
- `workloads`: tables, starting rows and backlogs.
- `engine`: a `repsh serve` process.
- `replicators`: repsh and built-in replication behind one interface.
- `trial`: the databases of one run, the timed drain and the comparison afterwards.
- `harness`: options, polling and verdicts.
"""
