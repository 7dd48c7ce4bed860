"""Every option of every verb, declared once.

The Python keywords, the commands, the job requests and the forms are all made from these models.
Nothing here imports torch, NumPy or pandas, so that `--help` stays quick.
"""
