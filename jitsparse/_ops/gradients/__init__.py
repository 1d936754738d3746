"""PyTorch's gradients. An operation computes its result as always, and then joins it to the graph.

Each backward pass is made of these same operations and of PyTorch's own, so it runs on our kernels
and has a gradient in turn. An operation that calls into this package hands itself over, and is not
imported here.
"""
