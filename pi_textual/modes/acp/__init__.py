"""`pit --mode acp`: version 1 of the Agent Client Protocol, by which an editor hosts pit.

`router.py` reads the editor's messages, and gives each session a process of its own, which `session.py` runs.
"""
