"""Index the documents of data sources, in the background.

The tables are the queue: an action only marks a document as waiting, or a sync as due. So no
request does the work, and no crash loses any.
"""
