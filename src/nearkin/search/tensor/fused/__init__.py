"""The whole of a Euclidean or cosine search on an NVIDIA GPU, in Triton.

1. Tensor cores score every pair in half precision. Only the best score of each *group* of rows
   leaves the kernel, so the score matrix is never written.
2. A query's k best groups hold k different rows, which sets its limit.
3. The groups that pass it are scored again, now row by row.
4. The rows that pass are measured in float64, with the CPU's bits, and ranked.

Each step counts what passed before it makes room for it, so no list can overflow.

    engine      batches of queries and blocks of rows, in the memory that there is
    block       those four steps, for one block of rows
    margins     rows in half precision, and the proof of what their scores can rule out
    screen      the kernels of steps 1 and 3
    exact       the kernels of step 4
    self_check  whether all this gives the CPU's answers on a device
"""
