"""From text to numbers: tokens, the vocabulary and word vectors."""
