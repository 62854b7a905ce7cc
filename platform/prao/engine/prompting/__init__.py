"""What a model is sent: the instructions, the tools and the transcript."""
