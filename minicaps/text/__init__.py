"""From files to token ids: readers, named corpora, tokens, the vocabulary and the split."""
