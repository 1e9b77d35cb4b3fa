"""From text to tokens, and from tokens to the word ids of a vocabulary."""
