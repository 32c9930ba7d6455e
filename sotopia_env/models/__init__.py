"""One async interface to language models: messages in, a reply record out."""
