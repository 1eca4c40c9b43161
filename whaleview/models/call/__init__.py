"""`call-hmm`: a left-right GMM-HMM for any call, which can be taught from a few boxes."""
