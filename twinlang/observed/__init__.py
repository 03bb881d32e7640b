"""What was observed: families with their weights, or summaries of them."""
