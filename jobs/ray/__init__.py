"""Running a job on a Ray cluster that shares no files with this machine.

Here the job's command is `relay`, which submits `remote` through the Ray Jobs API. That runs the real
command. The inputs go out as Ray's working folder, and all else comes back in the Ray job's log.
"""
