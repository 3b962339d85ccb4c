"""Measures penstock against its peers.

    datasets.py     seeded tables, kept as Parquet: the rows that every output must hold
    sources.py      those tables loaded into each database
    jobs.py         what is measured, who takes part, and the targets
    contenders.py   how each tool is started; the peers' own code is in peers/
    load.py         the same for loading; the peers' own code is in loaders.py
    runner.py       runs the tools of a case in turn; meter.py measures a run and verify.py checks its output
    report.py       Markdown and JSON

To measure another database, add a `Source` and teach the peers its name. To measure another kind of work, add a job.
"""
