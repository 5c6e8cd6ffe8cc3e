"""From the sources to the catalog: scanning, the job table's scheduler, and worker processes."""
