"""Other implementations. They run in an environment of their own, on Python 3.13, since some have no newer build.

So nothing here imports kume. kume's process imports these modules to name their functions, so each function imports
its own library.
"""
