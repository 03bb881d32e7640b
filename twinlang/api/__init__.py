"""The objects that users hold: each joins the numbers of one stage to the ways of showing them."""
