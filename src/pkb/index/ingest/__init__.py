"""Brings the catalog up to date with the sources. Read `scheduler.py` first: its `sync` shows the steps in order.

`sync.py` takes those steps for one source. `scanning.py` compares its listing with the catalog and queues jobs,
`file_reader.py` does the jobs, and `extraction.py` turns bytes into items, in the processes of `worker_pool.py`. The
`mail_*` modules adapt this to mail accounts, and the `ocr*` modules fill in scanned pages afterwards.
"""
