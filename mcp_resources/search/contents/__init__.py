"""Search the content that entries serve from a back end: files, rows and other servers' resources.

A sweep or a notification notes the URIs that may have changed, and a worker reads those. The index
can be behind, so each hit is checked against its back end as the caller.
"""
