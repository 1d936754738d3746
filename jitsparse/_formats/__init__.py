"""The two forms of storage that operations work on, and the way in and out of them.

`Coo` holds entries of any rank, and `Compressed` a CSR or CSC matrix.
"""
