"""Run submitted notebooks and their checks in separate, confined processes.

pool         distributes jobs over threads or a Dask cluster
runner       reruns a notebook without the steps that failed, and selects the results
launcher     starts the two processes of a run, and enforces the limits
worker       untrusted: runs the cells; has no seed, no checks and no access to the event log
checker      trusted: runs the checks through `rpc`, and writes the event log
"""
