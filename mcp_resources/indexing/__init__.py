"""The import path of the indexing task, which sites' queues know it by."""
