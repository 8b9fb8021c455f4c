"""``list_resources``, ``search`` and ``fetch``, for hosts that show no resources.

``search`` and ``fetch`` have the names and the fields that ChatGPT's research mode requires.
"""
