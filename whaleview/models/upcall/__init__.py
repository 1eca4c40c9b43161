"""`upcall-hmm`: a network gives the emission scores of a left-right HMM.

Only `network`, `descent` and `distillation` import PyTorch, and only training imports them.
"""
